package app

import (
	"slices"

	"github.com/tarski/tarski/internal/rules/check"
	"github.com/tarski/tarski/internal/value"
)

// Invariant is a condition whose violations hold intents.
type Invariant struct {
	Name string
	// Relation has a row for each violation, and a column for each variable.
	Relation *check.Relation
	// Matches has a row for each match of the body, which starts with its violation. It is in the
	// Plan, and not in the Program.
	Matches *check.Relation
	// Covers gives, for each intent that has all the variables by name and type, its column for
	// each of them. It is empty if there are no variables: then the whole lineage is covered.
	Covers map[*Intent][]int
}

func (l *loader) coverInvariants() {
	sound := len(l.problems) == 0 // otherwise the variables' types, or the intents, may be unknown
	for _, declared := range l.Program.Invariants {
		invariant := &Invariant{Name: declared.Name, Relation: declared.Relation, Covers: map[*Intent][]int{}}
		l.Invariants = append(l.Invariants, invariant)
		variables := declared.Relation.Columns
		if len(variables) == 0 {
			continue
		}
		named := false
		for _, intent := range l.Intents {
			if intent.Log {
				continue
			}
			columns := make([]int, len(variables))
			for i, v := range variables {
				columns[i] = slices.Index(intent.Relation.Columns, v)
			}
			if !slices.Contains(columns, -1) {
				invariant.Covers[intent] = columns
			}
			named = named || !slices.ContainsFunc(variables, func(v value.Column) bool { return !slices.Contains(intent.Columns, v.Name) })
		}
		if len(invariant.Covers) == 0 && (sound || !named && len(l.broken) == 0) {
			l.fail(declared.Errorf("rules.invariant.uncovered", "no intent has the columns (%s), so %s would hold nothing", value.SpellColumns(variables), declared.Name).
				WithHint("name its variables after an intent's columns, or give it none to hold the whole lineage"))
		}
	}
}
