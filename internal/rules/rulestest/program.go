// Package rulestest owns what tests of the rule language share: random programs and histories, and
// an evaluator too simple to be wrong. It may not use the engine, and only tests may use it.
package rulestest

import (
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/diag/diagtest"
	"github.com/tarski/tarski/internal/rules/check"
	"github.com/tarski/tarski/internal/rules/syntax"
)

// Load checks the text of a program, which must have no errors.
func Load(t diagtest.T, text string, builtins ...check.Builtin) *check.Program {
	t.Helper()
	file, errs := syntax.Parse(diag.Source{Name: "test.dh", Text: text})
	if len(errs) > 0 {
		t.Fatalf("%v\nin\n%s", errs, text)
	}
	program, errs := check.Check([]*syntax.File{file}, check.Host{Builtins: builtins})
	if len(errs) > 0 {
		t.Fatalf("%v\nin\n%s", errs, text)
	}
	return program
}

// Program is a generated program, in parts that can be put in any order.
type Program struct {
	declarations []string
	rules        []clause
}

// clause is `text` alone, or a text that ends in a body: a rule, or a condition with an aggregate.
type clause struct {
	text string
	body []clause
}

// Text spells the program, with its rules and conditions in a random order. Relations keep their ids.
func (p *Program) Text(random *rand.Rand) string {
	lines := slices.Clone(p.declarations)
	for _, r := range shuffled(random, p.rules) {
		if len(r.body) == 0 {
			lines = append(lines, "rule "+r.text+".")
		} else {
			lines = append(lines, "rule "+r.text+" :- "+spell(random, r.body)+".")
		}
	}
	return strings.Join(lines, "\n") + "\n"
}

func spell(random *rand.Rand, body []clause) string {
	var conditions []string
	for _, c := range shuffled(random, body) {
		if len(c.body) > 0 {
			c.text += " : { " + spell(random, c.body) + " }"
		}
		conditions = append(conditions, c.text)
	}
	return strings.Join(conditions, ", ")
}

func shuffled(random *rand.Rand, clauses []clause) []clause {
	clauses = slices.Clone(clauses)
	random.Shuffle(len(clauses), func(i, j int) { clauses[i], clauses[j] = clauses[j], clauses[i] })
	return clauses
}
