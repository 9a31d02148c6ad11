package lineage

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/tarski/tarski/internal/app"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/record"
	"github.com/tarski/tarski/internal/value"
)

// holds is every cause for which something must wait, waived or not.
type holds struct {
	current map[string]*hold
	// wide are those that cover the lineage.
	wide  map[string]*hold
	chain *hold
	// raised is the last to be raised that is not a quarantine. It is only for the diagnostic log.
	raised *hold
	// lapsing has the ids of waivers whose cause may have ended or grown.
	lapsing heapOf[string]
}

type scope uint8

const (
	holdsNothing scope = iota
	holdsMatches
	holdsLineage
	// holdsRules also suspends control.*, since facts are missing and a "not" may be wrong.
	holdsRules
)

type hold struct {
	id, code, detail string
	scope            scope
	// invariant is set if the cause is this violation of it.
	invariant *app.Invariant
	violation value.Row
	// What has been found waiting for it, to be looked at again when it ends.
	derivations map[string]*derivation
	effects     map[string]*Effect
}

func (l *Lineage) raise(h *hold) {
	if put(&l.current, h.id, h); h.code != CodeQuarantined {
		l.raised = h
	}
	if h.scope >= holdsLineage {
		put(&l.wide, h.id, h)
	}
}

func (l *Lineage) lift(id string) {
	l.release(id)
	delete(l.current, id)
	delete(l.wide, id)
	if l.waived[id] {
		l.lapsing.add(id)
	}
}

// release has what waited for a hold considered again, as if the present head had caused it.
func (l *Lineage) release(id string) {
	h := l.current[id]
	if h == nil {
		return
	}
	for _, d := range h.derivations {
		l.propose(d.identity, d.row)
	}
	for _, effect := range slices.Sorted(maps.Keys(h.effects)) {
		l.touch(h.effects[effect])
	}
	h.derivations, h.effects = nil, nil
}

// holdsOn yields the holds that cover a row of an intent and are not waived. b may be nil.
func (l *Lineage) holdsOn(b *binding, row value.Row, yield func(*hold) bool) {
	if len(l.current) == 0 {
		return
	}
	for _, h := range l.wide {
		if !l.waived[h.id] && !yield(h) {
			return
		}
	}
	if b == nil {
		return
	}
	for _, invariant := range l.program.Invariants {
		columns, covered := invariant.Covers[b.Intent]
		if !covered || !l.db.Contains(invariant.Relation, row.Pick(columns)) {
			continue
		}
		if h := l.current[l.holdID(invariant.Relation.Name, row.Pick(columns)...)]; !l.waived[h.id] && !yield(h) {
			return
		}
	}
}

// holdOn returns one of holdsOn, or nil.
func (l *Lineage) holdOn(b *binding, row value.Row) (held *hold) {
	l.holdsOn(b, row, func(h *hold) bool {
		held = h
		return false
	})
	return held
}

func (l *Lineage) rulesHeld() bool {
	for _, h := range l.wide {
		if h.scope == holdsRules && !l.waived[h.id] {
			return true
		}
	}
	return false
}

func (l *Lineage) holdViolation(invariant *app.Invariant, match value.Row, violated bool) {
	h := &hold{id: l.holdID(invariant.Relation.Name, match...), code: CodeViolated, detail: match.Fact(invariant.Name), scope: holdsMatches}
	h.invariant, h.violation = invariant, match
	if len(match) == 0 {
		h.scope = holdsLineage
	}
	if violated {
		l.raise(h)
	} else {
		l.lift(h.id)
	}
}

// holdFaults has one hold for each rule error, and returns the first error that is new.
func (l *Lineage) holdFaults() (fresh *diag.Error) {
	raised, ended := l.db.FaultChanges()
	for _, key := range ended {
		l.lift(l.holdID("fault", value.Text(key)))
	}
	for _, fault := range raised {
		l.raise(&hold{id: l.holdID("fault", value.Text(fault.Key)), code: fault.Err.Code, detail: placed(fault.Err), scope: holdsRules})
		fresh = cmp.Or(fresh, fault.Err)
	}
	return fresh
}

// holdRunaway holds the lineage for as long as the intent at which a chain was stopped is wanted.
func (l *Lineage) holdRunaway() {
	var chain *hold
	if id := l.identities[l.runaway]; id != nil && len(id.wanted()) > 0 {
		chain = &hold{
			id: l.holdID("chain", value.Text(id.id)), code: CodeRunaway, scope: holdsLineage,
			detail: fmt.Sprintf("admissions of %s keep causing more, with no observation or time between", id.binding.Name),
		}
	}
	if l.chain != nil && (chain == nil || chain.id != l.chain.id) {
		l.lift(l.chain.id)
		l.chain = nil
	}
	if l.chain == nil && chain != nil {
		l.raise(chain)
		l.chain = chain
	}
}

// unmappable is the stored observations of one kind that the program refuses for one reason.
type unmappable struct {
	count int
	first string
	hold  string
}

// holdHistory holds the lineage because a stored observation no longer maps. The count is part of
// the hold's id, so a waiver does not cover a later program that loses more.
func (l *Lineage) holdHistory(r *record.Record, err *diag.Error) {
	key := r.Kind + " " + err.Code
	u := l.unmappable[key]
	if u == nil {
		u = &unmappable{first: fmt.Sprintf("head %d: %s", r.Head, placed(err))}
		put(&l.unmappable, key, u)
	}
	l.lift(u.hold)
	u.count++
	u.hold = l.holdID("history", value.Text(key), value.Int(int64(u.count)))
	detail := fmt.Sprintf("the program cannot map a stored observation of the kind %q, at %s", r.Kind, u.first)
	if u.count > 1 {
		detail = fmt.Sprintf("the program cannot map %d stored observations of the kind %q, the first at %s", u.count, r.Kind, u.first)
	}
	l.raise(&hold{id: u.hold, code: err.Code, scope: holdsRules, detail: detail})
}

func placed(err *diag.Error) string {
	if place := err.Pos.String(); place != "" {
		return place + ": " + err.Message
	}
	return err.Message
}
