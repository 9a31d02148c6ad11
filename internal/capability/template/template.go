// Package template owns the $field notation: it splits text into literals and placeholders, and ties
// each placeholder to an intent's column. How a value is escaped is for the caller, who knows its place.
package template

import (
	"slices"
	"strings"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/value"
)

// Template is text with placeholders. No literal is empty or next to another.
type Template []Part

// Part is a literal or a placeholder.
type Part struct {
	Literal string
	// Name is the placeholder's, or empty for a literal.
	Name string
	// Optional is true for ${name?}.
	Optional bool
	column   int
}

// The placeholders that are not columns.
const (
	effectID = -1 - iota
	tenant
)

// Parse reads text for an intent with these columns. It returns the first problem.
func Parse(text string, columns []value.Column) (Template, *diag.Error) {
	return parse(text, func(name string) int {
		return slices.IndexFunc(columns, func(c value.Column) bool { return c.Name == name })
	}, columns)
}

// Fields returns the placeholders that need a column. It passes over a line that Parse would refuse.
func Fields(text string) (fields []Part) {
	for line := range strings.Lines(text) {
		t, _ := parse(line, func(name string) int {
			if name == "tenant" || name == "effect" || strings.ContainsAny(name, ". ") {
				return -1
			}
			return 0
		}, nil)
		fields = append(fields, slices.DeleteFunc(t, func(p Part) bool { return p.Name == "" || p.column < 0 })...)
	}
	return fields
}

// parse takes place, which gives a name's column or -1, and the columns to name in an error.
func parse(text string, place func(name string) int, columns []value.Column) (Template, *diag.Error) {
	var t Template
	var literal strings.Builder
	flush := func() {
		if literal.Len() > 0 {
			t = append(t, Part{Literal: literal.String()})
			literal.Reset()
		}
	}
	for {
		before, after, found := strings.Cut(text, "$")
		literal.WriteString(before)
		if !found {
			flush()
			return t, nil
		}
		if rest, doubled := strings.CutPrefix(after, "$"); doubled {
			literal.WriteByte('$')
			text = rest
			continue
		}
		part, rest, err := placeholder(after, place, columns)
		if err != nil {
			return nil, err
		}
		flush()
		t, text = append(t, part), rest
	}
}

// placeholder reads what follows a dollar sign.
func placeholder(text string, place func(string) int, columns []value.Column) (p Part, rest string, err *diag.Error) {
	inner, braced := strings.CutPrefix(text, "{")
	if braced {
		var closed bool
		if inner, rest, closed = strings.Cut(inner, "}"); !closed {
			return p, "", diag.New("template.syntax", `"${" has no closing "}"`).WithHint("write $$ for a dollar sign")
		}
		p.Name, p.Optional = strings.CutSuffix(inner, "?")
	} else {
		rest = strings.TrimLeft(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_")
		p.Name = text[:len(text)-len(rest)]
	}
	if p.Name == "" || '0' <= p.Name[0] && p.Name[0] <= '9' {
		return p, "", diag.New("template.syntax", `"$" is not followed by a name`).WithHint("write $$ for a dollar sign")
	}
	p.column = place(p.Name)
	switch {
	case p.Name == "effect.id":
		p.column = effectID
	case p.Name == "tenant" && (braced || p.column < 0):
		// A column is outside data, so it never stands in for ${tenant}.
		p.column = tenant
	case p.column < 0:
		return p, "", unknownField(p.Name, columns)
	}
	return p, rest, nil
}

func unknownField(name string, columns []value.Column) *diag.Error {
	err := diag.New("template.field.unknown", "the intent has no column %q", name)
	if name == "effect" {
		return err.WithHint("write ${effect.id} for the effect's id")
	}
	known := append(value.ColumnNames(columns), "effect.id", "tenant")
	return err.WithHint("the placeholders are %s; write $$ for a dollar sign", strings.Join(known, ", ")).Suggest(name, known)
}

// Value returns what a placeholder stands for.
func (p Part) Value(args effect.Args) value.Value {
	switch p.column {
	case effectID:
		return value.Text(args.Effect)
	case tenant:
		return value.Text(args.Tenant)
	}
	return args.Row[p.column]
}

// AppendJSON appends what a placeholder stands for, with its type.
func (p Part) AppendJSON(b []byte, args effect.Args) []byte {
	if p.column >= 0 && args.Raw != nil && args.Raw[p.column] {
		return append(b, p.Value(args).String()...)
	}
	return p.Value(args).AppendJSON(b)
}

// Whole reports whether the template is one placeholder and nothing else.
func (t Template) Whole() bool { return len(t) == 1 && t[0].Name != "" }

// Constant returns the text of a template that has no placeholder.
func (t Template) Constant() (string, bool) {
	if len(t) == 0 {
		return "", true
	}
	return t[0].Literal, len(t) == 1 && t[0].Name == ""
}

// Omitted reports whether an optional placeholder is empty, so that what holds the template is left out.
func (t Template) Omitted(args effect.Args) bool {
	return slices.ContainsFunc(t, func(p Part) bool { return p.Optional && p.Value(args) == value.Text("") })
}

// Append appends the literals as they are and each value through escape.
func (t Template) Append(b []byte, args effect.Args, escape func([]byte, string) []byte) []byte {
	for _, p := range t {
		if p.Name == "" {
			b = append(b, p.Literal...)
		} else {
			b = escape(b, p.Value(args).String())
		}
	}
	return b
}

// Text fills the template in, escaping nothing.
func (t Template) Text(args effect.Args) string {
	if text, constant := t.Constant(); constant {
		return text
	}
	if t.Whole() {
		return t[0].Value(args).String()
	}
	return string(t.Append(nil, args, func(b []byte, s string) []byte { return append(b, s...) }))
}

// Cut splits the template around the first sep in a literal.
func (t Template) Cut(sep string) (before, after Template, found bool) {
	for i, p := range t {
		left, right, found := strings.Cut(p.Literal, sep)
		if !found {
			continue
		}
		if before = slices.Clone(t[:i]); left != "" {
			before = append(before, Part{Literal: left})
		}
		if right != "" {
			after = Template{{Literal: right}}
		}
		return before, append(after, t[i+1:]...), true
	}
	return t, nil, false
}

// Split cuts the template at every sep in a literal.
func (t Template) Split(sep string) []Template {
	var pieces []Template
	for more := true; more; {
		var piece Template
		piece, t, more = t.Cut(sep)
		pieces = append(pieces, piece)
	}
	return pieces
}
