package engine

import (
	"cmp"
	"slices"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/rules/check"
)

// Fault is an error in evaluating a rule. Like a fact, it lasts for as long as its cause.
type Fault struct {
	// Key names the fault by its code, the rule's head, the operation and its operands. It stays the
	// same when the lineage is reloaded, or the rule is moved.
	Key string
	Err *diag.Error
}

type ruleFault struct {
	head *check.Relation
	err  diag.Error
}

// Faults returns the faults as of the last Settle, in the order of their keys.
func (db *DB) Faults() []Fault {
	if len(db.faults) == 0 {
		return nil
	}
	faults := make([]Fault, 0, len(db.faults))
	for f := range db.faults {
		faults = append(faults, Fault{Key: f.err.Code + " in " + f.head.Name + ": " + f.err.Message, Err: &f.err})
	}
	slices.SortFunc(faults, func(a, b Fault) int { return cmp.Or(cmp.Compare(a.Key, b.Key), compareErrors(*a.Err, *b.Err)) })
	return slices.CompactFunc(faults, func(a, b Fault) bool { return a.Key == b.Key })
}

func compareErrors(a, b diag.Error) int {
	return cmp.Or(
		cmp.Compare(a.Pos.File, b.Pos.File), cmp.Compare(a.Pos.Line, b.Pos.Line), cmp.Compare(a.Pos.Col, b.Pos.Col),
		cmp.Compare(a.Message, b.Message),
	)
}

// faultSink counts the errors of a match that nothing ruled out.
type faultSink struct{ head *check.Relation }

func (s *faultSink) run(m *machine, _ uint64) {
	for _, err := range m.errors {
		tally(&m.faults, ruleFault{s.head, err}, m.direction)
	}
	if m.budget != nil {
		m.budget.faults += m.direction.delta()
		m.stopped = m.budget.exceeded()
	}
}

// tally counts a key up or down. The map is nil when nothing is counted.
func tally[K comparable](counts *map[K]int, key K, d direction) {
	if *counts == nil {
		*counts = map[K]int{}
	}
	if (*counts)[key] += d.delta(); (*counts)[key] == 0 {
		delete(*counts, key)
	}
	if len(*counts) == 0 {
		*counts = nil
	}
}
