package lineage

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/tarski/tarski/internal/app"
	"github.com/tarski/tarski/internal/record"
	"github.com/tarski/tarski/internal/rules/check"
	"github.com/tarski/tarski/internal/value"
)

// Standing is what has come of a derived row of an intent.
type Standing struct {
	Fact string `json:"fact"`
	// Effect is the latest admission of the row's identity, if there is one.
	Effect *EffectView `json:"effect,omitempty"`
	// Admitted is true if that admission is of this row, and not of other values.
	Admitted bool `json:"admitted"`
	// HeldBy has the holds that keep the row from being admitted, or its effect from starting.
	HeldBy []Holding `json:"held_by,omitempty"`
}

// Holding names a hold.
type Holding struct {
	ID     string `json:"id"`
	Code   string `json:"code"`
	Detail string `json:"detail"`
}

// Standing says what has come of a derived row. It reports false if the relation is not an intent.
func (l *Lineage) Standing(relation *check.Relation, row value.Row) (Standing, bool) {
	b := l.program.bindings[relation]
	if b == nil || b.Log {
		return Standing{}, false
	}
	s, id := Standing{Fact: row.Fact(b.Name)}, l.identities[l.effectID(b.Name, row.Pick(b.Keys), 0)]
	waits := l.wants(id, row)
	if e := id.latest(); e != nil {
		view := l.view(e, e.status)
		s.Effect, s.Admitted = &view, slices.Equal(e.row, row)
		waits = waits || s.Admitted && !e.status.State.Terminal()
	}
	if waits {
		l.holdsOn(b, row, func(h *hold) bool {
			s.HeldBy = append(s.HeldBy, Holding{ID: h.id, Code: h.code, Detail: h.detail})
			return true
		})
	}
	slices.SortFunc(s.HeldBy, func(a, b Holding) int { return cmp.Compare(a.ID, b.ID) })
	return s, true
}

// Unadmitted yields, in no order, each intent and row that asks for an admission and has not had it.
func (l *Lineage) Unadmitted() iter.Seq2[string, value.Row] {
	return func(yield func(string, value.Row) bool) {
		for _, id := range l.identities {
			for _, row := range id.wanted() {
				if !yield(id.binding.Name, row) {
					return
				}
			}
		}
	}
}

// IntentOf returns the intent and row that an effect of this lineage was admitted for, and whether they are still derived.
func (l *Lineage) IntentOf(effect string) (intent string, row value.Row, derived bool) {
	e := l.effect(effect)
	b := e.identity.binding
	return e.terms.Intent, e.row, b != nil && l.db.Contains(b.Relation, e.row)
}

// Covered reports whether the hold that a waiver's record is for covers an admission under this program.
func (p *Program) Covered(a *record.Admission, waiver *record.Record) bool {
	if code, _, _ := strings.Cut(waiver.Note.Detail, ":"); code != CodeViolated {
		return code != CodeQuarantined
	}
	intent := p.Intent(a.Terms.Intent)
	return slices.ContainsFunc(p.Invariants, func(invariant *app.Invariant) bool {
		columns, covered := invariant.Covers[intent]
		if !covered && len(invariant.Relation.Columns) > 0 {
			return false
		}
		// The ids of one lineage differ only after the locator.
		id := (&Lineage{}).holdID(invariant.Relation.Name, a.Row.Pick(columns)...)
		return strings.HasSuffix(waiver.Note.Hold, id[len(holdPrefix)+locatorLength:])
	})
}

// Declares reports whether a relation is one that a rule file declares: not built in, nor an invariant's.
func (p *Program) Declares(r *check.Relation) bool { return !r.Builtin && p.invariants[r] == nil }

// Cause returns a hold whose cause stands, waived or not, and the violation, if that is its cause.
func (l *Lineage) Cause(id string) (_ Holding, invariant *check.Relation, violation value.Row, _ error) {
	h := l.current[id]
	if h == nil {
		return Holding{}, nil, nil, NoSuchHold(id)
	}
	if h.invariant != nil {
		invariant = h.invariant.Relation
	}
	return Holding{ID: h.id, Code: h.code, Detail: h.detail}, invariant, h.violation, nil
}
