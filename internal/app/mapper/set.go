// Package mapper owns the step from an observation to rows of input relations. Mapping is a pure
// function of the observation: nothing here has I/O, a clock or state between calls.
package mapper

import (
	"maps"
	"slices"

	"github.com/tarski/tarski/internal/rules/check"
	"github.com/tarski/tarski/internal/value"
)

// Observation is what a mapper sees.
type Observation struct {
	Kind string
	// Payload is valid JSON.
	Payload []byte
	// Form is true if the payload is the fields of a form.
	Form bool
	Head uint64
	// Time is that of the commit, in Unix ms.
	Time                       int64
	ID, Actor, Lineage, Tenant string
	Source                     string
	// Intent is set for receipts only.
	Intent string
}

// Fact is one row of an input relation.
type Fact struct {
	Relation *check.Relation
	Row      value.Row
	// Key is empty if the relation is unkeyed. Otherwise it names the relation and the key's values.
	Key string
}

// Mapped is what one observation does to the input relations.
type Mapped struct {
	// Facts may hold the same row more than once.
	Facts []Fact
	// Replaces has, once each, the keys whose earlier rows go.
	Replaces []string
	// Taken is true if some mapper has the observation's kind.
	Taken bool
}

// Set is an app's mappers. It never changes, so any number of goroutines may share it.
type Set struct {
	byKind map[string][]*mapper
	// filled has the first target of each relation, which later ones must agree with.
	filled     map[*check.Relation]*target
	classifies bool
}

// Map applies every mapper of the observation's kind, or none. The error is a *diag.Error with no
// place, since that is the observation's; its message names the mapper's line.
func (s *Set) Map(o Observation) (Mapped, error) {
	mappers := s.byKind[o.Kind]
	if mappers == nil {
		return Mapped{}, nil
	}
	r := run{Observation: o, payload: string(o.Payload), out: Mapped{Taken: true}}
	for _, m := range mappers {
		if m.intent != "" && m.intent != o.Intent {
			continue
		}
		if err := r.apply(m); err != nil {
			return Mapped{}, err
		}
	}
	slices.Sort(r.out.Replaces)
	r.out.Replaces = slices.Compact(r.out.Replaces)
	return r.out, nil
}

// Kinds returns, sorted, the kinds that some mapper takes.
func (s *Set) Kinds() []string { return slices.Sorted(maps.Keys(s.byKind)) }

// Fills reports whether some mapper may add rows to the relation.
func (s *Set) Fills(relation *check.Relation) bool { return s.filled[relation] != nil }

// Origin is one mapper of receipts that fills a relation.
type Origin struct {
	// Intent is empty if the mapper takes every receipt of the kind.
	Kind, Intent string
	// Identity has, by column, the identity key that is copied into it.
	Identity map[int]string
}

// Origins returns the mappers through which receipts fill a relation.
func (s *Set) Origins(relation *check.Relation) (origins []Origin) {
	for _, kind := range s.Kinds() {
		for _, m := range s.byKind[kind] {
			if !m.receipt || !slices.ContainsFunc(m.targets, func(t *target) bool { return t.relation == relation }) {
				continue
			}
			o := Origin{Kind: kind, Intent: m.intent, Identity: map[int]string{}}
			for i, c := range m.columns {
				if p := c.path; p != nil && !c.asJSON && len(p.steps) == 2 && m.isAt(p, "identity", p.steps[1]) {
					o.Identity[i] = p.steps[1]
				}
			}
			origins = append(origins, o)
		}
	}
	return origins
}
