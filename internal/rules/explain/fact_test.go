package explain_test

import (
	"slices"
	"testing"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/rules/explain"
)

func TestFactsAreReadAsPeopleTypeThem(t *testing.T) {
	w := load(t, "relation a.b(s: text, n: int, f: float, on: bool) relation ready")
	for text, want := range map[string]string{
		`a.b("x, (y)", 9007199254740993, 2, true).`: `a.b("x, (y)", 9007199254740993, 2.0, true)`,
		` a.b (o-1,-1_000, _ ,false) `:              `a.b("o-1", -1000, _, false)`,
		`a.b('x, y', _, _, _)`:                      `a.b("x, y", _, _, _)`,
		`a.b(O'Neil 42, _, _, _)`:                   `a.b("O'Neil 42", _, _, _)`,
		`a.b("_", _, _, _)`:                         `a.b("_", _, _, _)`,
		`a.b`:                                       `a.b(_, _, _, _)`,
		`ready()`:                                   `ready()`,
		`a.c(1)`:                                    "rules.relation.unknown",
		`a.b(x)`:                                    "rules.relation.arity",
		`a.b(x, 1, 2, true`:                         "rules.syntax",
		`a.b(x, 1.5, _, _)`:                         "rules.type.mismatch",
		`a.b(x, 1, NaN, _)`:                         "rules.type.mismatch",
		`a.b("x, _, _, _)`:                          "rules.type.mismatch",
	} {
		p, err := explain.ParseFact(w.program, text)
		if got := diag.Code(err); got != want && (err != nil || p.String() != want || !slices.IsSorted(p.Columns)) {
			t.Errorf("%s: got %v, %v; want %s", text, p.Values, err, want)
		}
	}
}
