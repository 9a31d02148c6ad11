package explain_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/tarski/tarski/internal/rules/check"
	"github.com/tarski/tarski/internal/rules/explain"
	"github.com/tarski/tarski/internal/rules/rulestest"
	_ "github.com/tarski/tarski/internal/seededtest"
	"github.com/tarski/tarski/internal/value"
)

func TestEveryFactHasASoundProofAndEveryOtherARefutation(t *testing.T) {
	seen := map[explain.Kind]int{}
	rapid.Check(t, func(t *rapid.T) {
		seed := rapid.Uint64().Draw(t, "seed")
		for n := range uint64(2) {
			random := rand.New(rand.NewPCG(seed, n))
			text := rulestest.Generate(random, rulestest.Full).Text(random)
			t.Log(text)
			w := load(t, text)
			for i, e := range rulestest.History(random, w.program, rulestest.Full, 60) {
				e.ApplyTo(w.db, w.program)
				if w.db.Settle(); i%30 == 29 {
					w.explainAll(random, seen)
				}
			}
		}
	})
	for _, kind := range []explain.Kind{explain.Stored, explain.Derived, explain.Absent, explain.Aggregate, explain.Member, explain.Condition, explain.Passed} {
		if seen[kind] == 0 {
			t.Errorf("no proof had a node of kind %s", kind)
		}
	}
}

func (w world) explainAll(random *rand.Rand, seen map[explain.Kind]int) {
	for _, r := range w.program.Relations {
		rows := slices.Collect(w.db.Rows(r))
		for _, row := range rows {
			for _, n := range w.why(row.Fact(r.Name)).Nodes {
				seen[n.Kind]++
			}
		}
		for range 5 {
			p := explain.Pattern{Relation: r}
			for i, c := range r.Columns {
				if random.IntN(4) > 0 {
					p.Columns, p.Values = append(p.Columns, i), append(p.Values, rulestest.Value(random, c.Type, rulestest.Full))
				}
			}
			w.requireRefutation(p, slices.ContainsFunc(rows, func(row value.Row) bool { return slices.Equal(row.Pick(p.Columns), p.Values) }))
		}
	}
}

// requireRefutation requires that why-not agrees on whether the pattern holds, and that if it does
// not, it finds a failing condition in each rule whose head fits.
func (w world) requireRefutation(p explain.Pattern, holds bool) {
	got := explain.WhyNot(w.db, p)
	var fitting []*check.Rule
	for _, rule := range p.Relation.Rules {
		head := &check.Atom{}
		for _, column := range p.Columns {
			head.Args = append(head.Args, rule.Head.Args[column])
		}
		if !holds && (bindings{}).unify(head, p.Values) {
			fitting = append(fitting, rule)
		}
	}
	if got.Holds != holds || !slices.EqualFunc(got.Rules, fitting, func(f explain.Failure, rule *check.Rule) bool {
		return f.Rule.Pos == rule.Pos && f.Values != "" && slices.ContainsFunc(rule.Body, func(l check.Literal) bool { return l.Source().Pos == f.Condition.Pos })
	}) {
		w.Fatalf("%s holds: %v, but\n%s", p, holds, got)
	}
}
