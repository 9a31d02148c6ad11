package engine

import (
	"math/bits"
	"slices"

	"github.com/tarski/tarski/internal/rules/check"
	"github.com/tarski/tarski/internal/value"
)

// Change is a row that has become a fact, or has ceased to be one.
type Change struct {
	Relation *check.Relation
	Row      value.Row
	Added    bool
}

// Settle brings the derived relations up to date with the rows and the time that were staged. It
// returns the net changes to watched relations, in no particular order. The slice is valid until
// the next Settle; the rows are the caller's to keep.
func (db *DB) Settle() []Change {
	clear(db.changes)
	db.changes, db.faults.stood = reuse(db.changes), nil
	clockMoved := db.time != db.settledTime && len(db.plan.waits) > 0
	if !db.settled || clockMoved || slices.ContainsFunc(db.touched, func(t *table) bool { return len(t.readers) > 0 }) {
		m := db.plan.machines.Get().(*machine)
		m.DB = db
		m.evaluate()
		m.DB = nil
		clear(m.values)
		db.plan.machines.Put(m)
	}
	for _, t := range db.touched {
		db.commit(t)
	}
	clear(db.touched)
	db.touched, db.settledTime, db.settled = db.touched[:0], db.time, true
	return db.changes
}

// Watch has Settle report a relation's changes, beside those that the plan watches.
func (db *DB) Watch(rel *check.Relation) {
	if db.watched == nil {
		db.watched = map[int]*check.Relation{}
	}
	db.watched[rel.ID] = rel
}

// Unwatch undoes Watch. What the plan watches stays watched.
func (db *DB) Unwatch(rel *check.Relation) {
	if delete(db.watched, rel.ID); len(db.watched) == 0 {
		db.watched = nil
	}
}

// reuse empties a slice, and lets go of it if a bulk change made it large.
func reuse[T any](s []T) []T {
	if cap(s) > 256 {
		return nil
	}
	return s[:0]
}

func (m *machine) evaluate() {
	if !m.settled {
		m.wake(m.plan.unprompted)
	}
	for _, t := range m.touched {
		m.wake(t.readers)
	}
	if m.time != m.settledTime {
		m.wake(m.plan.clocked)
		for _, rel := range m.plan.timelines {
			if t := m.tables[rel.id]; t != nil && t.moveClock(m.settledTime, m.time) {
				m.wake(rel.readers)
			}
		}
	}
	for word := range m.due {
		for m.due[word] != 0 {
			bit := bits.TrailingZeros64(m.due[word])
			m.due[word] &^= 1 << bit
			m.settleStratum(m.plan.strata[word*64+bit])
		}
	}
	for _, rel := range m.plan.timelines {
		if t := m.tables[rel.id]; t != nil {
			t.timeline.crossed = reuse(t.timeline.crossed)
		}
	}
}

func (m *machine) wake(strata []*stratum) {
	for _, s := range strata {
		m.due[s.id/64] |= 1 << (s.id % 64)
	}
}

func (m *machine) changed(rel *relation) bool {
	t := m.tables[rel.id]
	return t != nil && len(t.changed) > 0
}

func (m *machine) settleStratum(s *stratum) {
	afresh := !m.settled || s.rescansClock && m.time != m.settledTime || slices.ContainsFunc(s.rescanned, m.changed)
	if s.creator != nil {
		m.updateLimited(s, afresh)
	} else {
		m.update(s, afresh)
	}
	for _, rel := range s.heads {
		if !m.changed(rel) || rel.timed {
			continue
		}
		if rel.aggregate != nil {
			m.publish(m.tables[rel.id])
		}
		m.wake(rel.readers)
	}
}

func (m *machine) update(s *stratum, afresh bool) {
	switch {
	case afresh:
		if m.settled {
			m.clear(s)
		}
		m.followWhole(s)
		if s.recursive() {
			m.runRounds(s)
		}
	case s.recursive():
		m.updateRecursive(s)
	default:
		m.followChanges(s, lost)
		m.followChanges(s, gained)
	}
}

// commit makes a table's present its past, and removes the rows that are facts no longer.
func (db *DB) commit(t *table) {
	watched := t.watched
	if watched == nil && db.watched != nil {
		watched = db.watched[t.id]
	}
	for _, id := range t.changed {
		r := t.row(id)
		fact := r.has(after)
		if fact != r.has(before) {
			if watched != nil {
				db.changes = append(db.changes, Change{Relation: watched, Row: db.decode(t, r), Added: fact})
			}
			if t.timed {
				t.schedule(id, fact, db.time)
			}
		}
		if t.groups != nil {
			g := t.groups.byRow[id]
			if db.setOutcome(t.aggregate, &g.was, g.now); !fact {
				t.groups.byRow[id] = nil
			}
		}
		if fact {
			r.mark(before)
			r.unmark(listed)
		} else {
			t.remove(id, &db.texts)
		}
	}
	t.changed, t.was, t.kept = reuse(t.changed), t.size, t.size
	if t.size == 0 && t.large != nil {
		db.tables[t.id] = nil
	}
}
