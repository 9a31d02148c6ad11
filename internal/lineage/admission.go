package lineage

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tarski/tarski/internal/app"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/record"
	"github.com/tarski/tarski/internal/value"
)

const (
	// maxChain bounds admissions that each cause the next, with nothing from outside between.
	maxChain = 1000
	// A chain that branches would exhaust memory long before it got that deep. So one head may
	// cause only maxBrood admissions that are broodDepth or more steps away from it.
	maxBrood   = 100_000
	broodDepth = 8
)

// derivation is a row of an intent that may ask for an admission.
type derivation struct {
	identity *identity
	row      value.Row
	// head derived it, or released it from a hold, and by is the effect that head was about.
	head uint64
	by   *Effect
}

func compareDerivations(a, b *derivation) int {
	return cmp.Or(
		cmp.Compare(a.identity.binding.Name, b.identity.binding.Name),
		value.CompareRows(a.row, b.row),
		cmp.Compare(b.head, a.head),
	)
}

// propose has a row considered, as if the present head had derived it.
func (l *Lineage) propose(id *identity, row value.Row) {
	l.proposed = append(l.proposed, &derivation{identity: id, row: row, head: l.head, by: l.cause})
}

// sift leaves each proposed row with a hold that covers it, or makes it pending. It runs at every
// head, so a row is caused by the head that ends its last hold, whichever one it was left with.
func (l *Lineage) sift() {
	for _, d := range l.proposed {
		switch {
		case !l.derived(d):
		case !l.wants(d.identity, d.row):
			l.pending.add(d)
		case !l.detain(d):
			l.pending.add(d)
			l.suspect(d.identity)
		}
	}
	l.proposed = nil
}

func (l *Lineage) derived(d *derivation) bool {
	return len(d.identity.derived) > 0 && l.db.Contains(d.identity.binding.Relation, d.row)
}

// detain leaves a derivation with a hold that covers it, and reports whether there is one.
func (l *Lineage) detain(d *derivation) bool {
	held := l.holdOn(d.identity.binding, d.row)
	if held != nil {
		put(&held.derivations, string(d.row.AppendKey([]byte(d.identity.id))), d)
	}
	return held != nil
}

// nextAdmission returns the record that the least pending derivation calls for, or nil.
func (l *Lineage) nextAdmission(brood *int) *record.Record {
	for l.pending.Len() > 0 {
		d := l.pending.take()
		id, b := d.identity, d.identity.binding
		if !l.derived(d) {
			continue
		}
		if latest := id.latest(); latest != nil && b.OnChange == app.Conflict && !latest.status.Conflict && !slices.Equal(latest.row, d.row) {
			return l.conflict(latest, fmt.Sprintf("%s was admitted, and now %s is derived", latest.row.Fact(b.Name), d.row.Fact(b.Name)))
		}
		if !l.wants(id, d.row) || l.detain(d) {
			continue
		}
		depth := 0
		if d.by != nil && d.by.head > l.outside {
			depth = d.by.depth + 1
		}
		if depth >= broodDepth {
			*brood++
		}
		if depth >= maxChain || *brood > maxBrood {
			l.pending.add(d)
			*brood = 0
			return l.noted(record.KindRunaway, record.Note{Effects: []string{id.id}})
		}
		return l.admission(d, depth)
	}
	return nil
}

func (l *Lineage) conflict(e *Effect, detail string) *record.Record {
	status := e.status
	status.Conflict = true
	r := l.transition(record.KindConflict, e, status)
	r.Note = &record.Note{Detail: detail}
	return r
}

func (l *Lineage) admission(d *derivation, depth int) *record.Record {
	id, b := d.identity, d.identity.binding
	r := l.record(record.KindAdmitted)
	a := &record.Admission{
		Effect: id.id, Terms: b.terms, Row: d.row, Generation: len(id.generations),
		CausedBy: d.head, Depth: depth, Order: l.nextOrder(),
	}
	r.Admission = a
	if a.Generation > 0 {
		a.Effect = l.effectID(b.Name, d.row.Pick(b.Keys), a.Generation)
	}
	if wanted := id.wanted(); len(wanted) > 1 {
		a.Rivals = slices.DeleteFunc(slices.SortedFunc(slices.Values(wanted), value.CompareRows), func(row value.Row) bool { return slices.Equal(row, d.row) })
		a.Status = blocked(record.Status{Conflict: true}, CodeConflict,
			fmt.Sprintf("%s was derived together with %s; unblocking sends the first", d.row.Fact(b.Name), a.Rivals[0].Fact(b.Name)))
	} else if l.backfill[id.id] {
		a.Status = blocked(a.Status, CodeBackfill, "a change of program derived this from earlier history")
	}
	request, err := b.Binder.Freeze(effect.Args{Effect: a.Effect, Lineage: l.name, Tenant: l.tenant, Row: d.row, Time: r.Time})
	if err != nil {
		problem := diag.From(err)
		a.Status.State, a.Status.Code, a.Status.Detail = record.Failed, problem.Code, problem.Message
	} else {
		a.Request = &request
	}
	l.doubt(a, d.by)
	return r
}

func (l *Lineage) nextOrder() int64 { return max(l.now.UnixNano(), l.order+1) }
