package syntax_test

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/rules/syntax"
	_ "github.com/tarski/tarski/internal/seededtest"
	"github.com/tarski/tarski/internal/value"
)

// Errors of spelling are tested with the checker's, in its testdata.

func parse(text string) (*syntax.File, diag.List) {
	return syntax.Parse(diag.Source{Name: "a.dh", Text: text})
}

func shape(e *syntax.Expr) string {
	if e.Kind == syntax.Constant {
		return e.Value.Literal()
	}
	if e.Kind == syntax.Name {
		return e.Name
	}
	parts := []string{e.Name}
	for _, arg := range e.Args {
		parts = append(parts, shape(arg))
	}
	for _, c := range e.Body {
		parts = append(parts, "{"+c.Text+"}")
	}
	return "[" + strings.Join(parts, " ") + "]"
}

func TestExpressionsGroupAsInGo(t *testing.T) {
	for text, want := range map[string]string{
		"a - b - c":                  "[- [- a b] c]",
		"a + b * c % d":              "[+ a [% [* b c] d]]",
		"(a + b) / -c":               "[/ [+ a b] [- c]]",
		"a-1":                        "[- a 1]",
		"1.5e-3-010":                 "[- 0.0015 10]",
		"max - 1":                    "[- max 1]",
		"max - a : { p(a) } + 1":     "[+ [max [- a] {p(a)}] 1]",
		"sum a * count : { p, q }":   "[sum [* a count] {p} {q}]",
		"f(\"--\", -- a comment\n2)": `[f "--" 2]`,
	} {
		f, errs := parse("rule r :- x = " + text + ".")
		if errs != nil {
			t.Errorf("%s: %v", text, errs)
		} else if got := shape(f.Rules[0].Body[0].Right); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

func TestAPrintedValueReadsBackTheSame(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		row := value.Row{
			value.Text(string(rapid.SliceOf(rapid.Byte()).Draw(t, "bytes"))), value.Text(rapid.String().Draw(t, "text")),
			value.Int(rapid.Int64().Draw(t, "int")), value.Float(rapid.Float64().Draw(t, "float")), value.Bool(rapid.Bool().Draw(t, "bool")),
		}
		f, errs := parse("rule " + row.Fact("r") + ".")
		if errs != nil {
			t.Fatal(errs)
		}
		for i, arg := range f.Rules[0].Head.Args {
			if arg.Value != row[i] {
				t.Fatalf("%s read back as %s", row[i].Literal(), arg.Value.Literal())
			}
		}
	})
}

func TestEachLimitIsRefusedAndTheNextStatementIsRead(t *testing.T) {
	for name, c := range map[string]struct {
		limit int
		text  func(n int) string
	}{
		"columns":    {syntax.MaxColumns, func(n int) string { return "relation r(" + strings.Repeat("a: int,", n) + ")" }},
		"conditions": {syntax.MaxConditions, func(n int) string { return "rule r :- " + strings.Repeat("p, ", n-1) + "p." }},
		"tokens":     {syntax.MaxTokens/2 - 3, func(n int) string { return "rule r(1" + strings.Repeat("+1", n) + ")." }},
		"nesting":    {syntax.MaxNesting, func(n int) string { return "rule r" + strings.Repeat("(", n) + "1" + strings.Repeat(")", n) + "." }},
		"name":       {syntax.MaxName, func(n int) string { return "rule " + strings.Repeat("r", n) + "." }},
		"aggregates": {syntax.MaxAggregateNesting, func(n int) string {
			return "rule r :- " + strings.Repeat("n = count : {", n) + "p" + strings.Repeat("}", n) + "."
		}},
	} {
		if _, errs := parse(c.text(c.limit)); errs != nil {
			t.Errorf("%s at the limit: %v", name, errs[0].Message)
		}
		for _, n := range []int{c.limit + 1, 10_000} {
			f, errs := parse(c.text(n) + "\nrelation after")
			if len(errs) != 1 || errs[0].Code != "rules.limit" || len(f.Relations) != 1 {
				t.Errorf("%d %s: %d errors, %d relations", n, name, len(errs), len(f.Relations))
			}
		}
	}
	if _, errs := parse(strings.Repeat(" ", syntax.MaxFile+1)); diag.Code(errs.Err()) != "rules.limit" {
		t.Errorf("a huge file: %v", errs)
	}
}

func TestLatin1IsNamedInTextAndIgnoredInComments(t *testing.T) {
	_, errs := parse("-- caf\xe9\nrule r(\"caf\xe9\").")
	if len(errs) != 1 || errs[0].Pos.Line != 2 || !strings.Contains(errs[0].Message, "UTF-8") {
		t.Errorf("got %v", errs)
	}
}

func FuzzParse(f *testing.F) {
	f.Add("relation a.b(x: int, y: text)\nrule a.b(1 + -x, \"\\n\") :- not c, n = sum (x * 2) : { d(x, _), x >= 1.5e3 }.")
	f.Add("invariant i(x) never !p('a'); q /* c */ // d\r\n% e\nrul “f” 30s")
	f.Fuzz(func(t *testing.T, text string) {
		file, errs := parse(text)
		lines := strings.Count(text, "\n") + 1
		for _, e := range errs {
			if e.Pos.Line < 1 || e.Pos.Line > lines || e.Pos.Col < 1 {
				t.Fatalf("misplaced: %v", e)
			}
		}
		if errs != nil {
			return
		}
		for _, r := range file.Rules {
			again, errs := parse(r.Text)
			if errs != nil || len(again.Rules) != 1 || shape(again.Rules[0].Head) != shape(r.Head) || len(again.Rules[0].Body) != len(r.Body) {
				t.Fatalf("the text of a rule reads differently alone: %q: %v", r.Text, errs)
			}
		}
	})
}
