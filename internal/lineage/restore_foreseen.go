package lineage

import (
	"maps"
	"slices"

	"github.com/tarski/tarski/internal/app"
	"github.com/tarski/tarski/internal/record"
)

// Some intents are admitted after a restore has ended though nothing new calls for them, so they
// may have gone out in the lost time. They are named in the log before the end, and doubted when they come.

// foresee records the identities that wait for a hold, or for a deadline that may have passed once already.
func (l *Lineage) foresee() {
	ids := map[string]bool{}
	for _, id := range l.identities {
		if len(id.wanted()) > 0 {
			ids[id.id] = true
		}
	}
	// A deadline may count from the time of something that has come again, which is later
	// than it first was. If it passed in the lost time it is no longer than that time.
	if r := l.restoration; r.heard {
		l.dueBy(l.restore.Ended.At.UnixMilli()+r.until-r.from, ids)
	}
	for some := range slices.Chunk(slices.Sorted(maps.Keys(ids)), maxBackfill) {
		l.commit(l.noted(record.KindForeseen, record.Note{Effects: some, Lost: l.restoration.from}), app.Mapped{})
	}
}

// dueBy adds the identities that time alone derives up to a moment, and leaves the facts as they were.
func (l *Lineage) dueBy(moment int64, ids map[string]bool) {
	for due, waiting := l.db.NextTime(); waiting && l.db.Time() < due && due <= moment; due, waiting = l.db.NextTime() {
		l.db.SetTime(due)
		for _, c := range l.db.Settle() {
			if b := l.program.bindings[c.Relation]; b != nil && !b.Log && c.Added {
				ids[l.effectID(b.Name, c.Row.Pick(b.Keys), 0)] = true
			}
		}
	}
	l.db.SetTime(l.latest)
	l.db.Settle()
}

// followRestore folds what any record means for the doubt that is foreseen.
func (l *Lineage) followRestore(r *record.Record) {
	switch known := &l.restoration; {
	case r.Payload != nil:
		known.heard = known.heard || known.pending
	case r.Admission != nil && len(known.foreseen) > 0:
		unset(l, &known.foreseen, l.identityOf(r.Admission))
	case r.Kind == record.KindForeseen:
		for _, id := range r.Note.Effects {
			set(l, &known.foreseen, id, earlier(known.foreseen[id], r.Note.Lost))
		}
	}
}

// foreseenLost returns when a foreseen admission may first have been made, or 0 for any other.
func (l *Lineage) foreseenLost(a *record.Admission) int64 {
	if len(l.restoration.foreseen) == 0 {
		return 0
	}
	return l.restoration.foreseen[l.identityOf(a)]
}

func (l *Lineage) identityOf(a *record.Admission) string {
	return l.effectID(a.Terms.Intent, a.Row.Pick(a.Terms.Keys), 0)
}
