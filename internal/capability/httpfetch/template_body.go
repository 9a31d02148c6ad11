package httpfetch

import (
	"encoding/json"
	"html"
	"maps"
	"slices"
	"strings"

	"github.com/tarski/tarski/internal/capability/template"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/value"
)

const (
	jsonType = "application/json"
	formType = "application/x-www-form-urlencoded"
)

type bodyTemplate func(effect.Args) (string, *diag.Error)

// body reads whichever of body, json and form is given, and returns the content type that it implies.
func (c compiler) body(config *RequestConfig, contentType string) (body bodyTemplate, implied string) {
	var given []string
	if config.Body != "" {
		given = append(given, "body")
		body, implied = c.textBody(c.text("request.body", config.Body), contentType)
	}
	if config.JSON != nil {
		given = append(given, "json")
		if _, isText := config.JSON.(string); isText {
			c.add("request.json", "json must be a table or a list").hint("give JSON text as body")
		}
		root := c.json("request.json", config.JSON)
		implied, body = jsonType, func(args effect.Args) (string, *diag.Error) {
			return string(root.append(make([]byte, 0, 256), args)), nil
		}
	}
	if config.Form != nil {
		given = append(given, "form")
		params := c.params("request.form", config.Form)
		implied, body = formType, func(args effect.Args) (string, *diag.Error) {
			return string(appendParams(make([]byte, 0, 256), params, args)), nil
		}
	}
	if len(given) > 1 {
		c.add("request."+given[1], "the request has %s, and can have only one of them", strings.Join(given, " and "))
	}
	return body, implied
}

// textBody escapes values for the language that the body is in.
func (c compiler) textBody(t template.Template, contentType string) (bodyTemplate, string) {
	const key = "request.body"
	media, _, _ := strings.Cut(contentType, ";")
	escaped := func(escape func([]byte, string) []byte) bodyTemplate {
		return func(args effect.Args) (string, *diag.Error) { return string(t.Append(nil, args, escape)), nil }
	}
	_, constant := t.Constant()
	saysJSON := strings.Contains(media, "json")
	if t.Whole() && (strings.Contains(media, "ndjson") || strings.Contains(media, "jsonl")) {
		saysJSON = false // the value is all the lines
	}
	if !constant && (saysJSON || looksLikeJSON(t[0].Literal)) {
		if text, ok := parseJSONText(t); ok {
			return text.fill, jsonType
		}
		if saysJSON || media == "" {
			c.add(key, "the body is not JSON with a placeholder for a whole value or inside a string").
				hint("if it is not meant to be JSON, set the content-type header")
		}
	}
	switch {
	case constant || t.Whole():
	case strings.HasPrefix(media, formType):
		return escaped(appendComponent), ""
	case strings.Contains(media, "xml") || strings.Contains(media, "html") || media == "" && strings.HasPrefix(t[0].Literal, "<"):
		return escaped(func(b []byte, s string) []byte { return append(b, html.EscapeString(s)...) }), ""
	case strings.HasPrefix(media, "multipart/"):
		c.add(key, "a value cannot be escaped in a multipart body").hint("use form or json")
	}
	return func(args effect.Args) (string, *diag.Error) { return t.Text(args), nil }, ""
}

func looksLikeJSON(text string) bool {
	text = strings.TrimLeft(text, " \t\r\n")
	return text != "" && (text[0] == '{' || text[0] == '[')
}

// validJSON checks users' text. Unlike gjson's check, this one bounds nesting.
func validJSON(text string) bool { return json.Valid([]byte(text)) }

// jsonText is a body written as JSON text.
type jsonText struct {
	parts template.Template
	// quoted says, for each part, whether it starts inside a string.
	quoted []bool
	// lines is true for one JSON value on each line.
	lines bool
}

func parseJSONText(t template.Template) (*jsonText, bool) {
	j := &jsonText{parts: t}
	var sample strings.Builder
	var quoted, escaping bool
	for _, p := range t {
		j.quoted = append(j.quoted, quoted)
		// Neither filler is valid as a piece of an escape, a number or another value.
		switch {
		case p.Name != "" && quoted:
			sample.WriteString("x")
		case p.Name != "":
			sample.WriteString("null")
		}
		sample.WriteString(p.Literal)
		for _, c := range []byte(p.Literal) {
			quoted, escaping = quoted != (c == '"' && !escaping), c == '\\' && !escaping
		}
	}
	if j.lines = !validJSON(sample.String()); j.lines {
		for line := range strings.Lines(sample.String()) {
			if strings.TrimSpace(line) != "" && !validJSON(line) {
				return nil, false
			}
		}
	}
	return j, true
}

func (j *jsonText) fill(args effect.Args) (string, *diag.Error) {
	b := make([]byte, 0, 256)
	for i, p := range j.parts {
		if p.Name == "" {
			b = append(b, p.Literal...)
			continue
		}
		switch text := p.Value(args).String(); {
		case j.quoted[i]:
			b = value.AppendEscaped(b, text)
		case !validJSON(text):
			return "", invalid("$%s stands outside quotes in a JSON body, and is not exactly one JSON value", p.Name).
				WithHint(`write "$%s" to send it as a string`, p.Name)
		case j.lines:
			b = append(b, strings.ReplaceAll(text, "\n", " ")...)
		default:
			b = append(b, text...)
		}
	}
	return string(b), nil
}

// jsonNode is a value in a json table: a constant, a string template, an object or a list.
type jsonNode struct {
	// name is the quoted name and colon of a member, and empty for anything else.
	name     string
	constant []byte
	text     template.Template
	// brackets are those of an object or a list.
	brackets string
	children []jsonNode
}

func (c compiler) json(key string, v any) jsonNode {
	var n jsonNode
	switch v := v.(type) {
	case string:
		n.text = c.text(key, v)
	case map[string]any:
		n.brackets = "{}"
		for _, name := range slices.Sorted(maps.Keys(v)) {
			member := c.json(key+"."+name, v[name])
			member.name = string(value.AppendQuoted(nil, name)) + ":"
			n.children = append(n.children, member)
		}
	case []any:
		n.brackets = "[]"
		for _, item := range v {
			n.children = append(n.children, c.json(key, item))
		}
	default:
		n.constant = c.constant(key, v).AppendJSON(nil)
	}
	return n
}

func (n *jsonNode) append(b []byte, args effect.Args) []byte {
	b = append(b, n.name...)
	switch {
	case n.constant != nil:
		return append(b, n.constant...)
	case n.text.Whole():
		return n.text[0].AppendJSON(b, args)
	case n.brackets == "":
		return value.AppendQuoted(b, n.text.Text(args))
	}
	b = append(b, n.brackets[0])
	empty := len(b)
	for i := range n.children {
		if child := &n.children[i]; !child.text.Omitted(args) {
			if len(b) > empty {
				b = append(b, ',')
			}
			b = child.append(b, args)
		}
	}
	return append(b, n.brackets[1])
}
