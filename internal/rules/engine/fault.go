package engine

import (
	"cmp"
	"maps"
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

// faults counts the matches that err. Rules with one head may have the same fault at several places.
type faults struct {
	standing map[*check.Stratum]map[string]map[diag.Error]int
	// stood has the faults that the last Settle counted up or down, and whether each stood before it.
	stood map[faultName]bool
}

type faultName struct {
	stratum *check.Stratum
	key     string
}

func (f *faults) count(head *check.Relation, err diag.Error, d direction) {
	name := faultName{head.Stratum, err.Code + " in " + head.Name + ": " + err.Message}
	f.stir(name)
	if f.standing == nil {
		f.standing = map[*check.Stratum]map[string]map[diag.Error]int{}
	}
	if f.standing[name.stratum] == nil {
		f.standing[name.stratum] = map[string]map[diag.Error]int{}
	}
	byKey := f.standing[name.stratum]
	places := byKey[name.key]
	if tally(&places, err, d); places == nil {
		delete(byKey, name.key)
	} else {
		byKey[name.key] = places
	}
}

// stir must come before any change to a fault's counts.
func (f *faults) stir(name faultName) {
	if f.stood == nil {
		f.stood = map[faultName]bool{}
	}
	if _, known := f.stood[name]; !known {
		f.stood[name] = f.standing[name.stratum][name.key] != nil
	}
}

func (f *faults) clear(s *check.Stratum) {
	for key := range f.standing[s] {
		f.stir(faultName{s, key})
	}
	delete(f.standing, s)
}

// Faults returns the faults as of the last Settle, in the order of their keys.
func (db *DB) Faults() (all []Fault) {
	for _, byKey := range db.faults.standing {
		for key, places := range byKey {
			all = append(all, faultAt(key, places))
		}
	}
	slices.SortFunc(all, compareFaults)
	return all
}

// FaultChanges returns the faults that the last Settle raised and the keys of those that it ended,
// each in order. Its cost does not depend on how many stand.
func (db *DB) FaultChanges() (raised []Fault, ended []string) {
	if db.faults.stood == nil {
		return nil, nil
	}
	for name, stood := range db.faults.stood {
		if places := db.faults.standing[name.stratum][name.key]; places != nil && !stood {
			raised = append(raised, faultAt(name.key, places))
		} else if places == nil && stood {
			ended = append(ended, name.key)
		}
	}
	slices.SortFunc(raised, compareFaults)
	slices.Sort(ended)
	return raised, ended
}

func faultAt(key string, places map[diag.Error]int) Fault {
	return Fault{Key: key, Err: new(slices.MinFunc(slices.Collect(maps.Keys(places)), compareErrors))}
}

func compareFaults(a, b Fault) int { return cmp.Compare(a.Key, b.Key) }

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
		m.faults.count(s.head, err, m.direction)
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
