package engine

import "github.com/tarski/tarski/internal/value"

// timeline orders a table by its first column, a time that some rule gives to passed, so that
// moving the clock either way touches only the rows that it crosses.
type timeline struct {
	past, future heap
	// crossed has the rows that this Settle moved from one heap to the other.
	crossed []uint32
}

// side returns the heap for times that have passed, or for those that have not.
func (t *table) side(passed bool) (*heap, ordering) {
	o := ordering{rows: t, typ: value.TypeInt, greatestFirst: passed}
	if passed {
		return &t.timeline.past, o
	}
	return &t.timeline.future, o
}

// moveClock reports whether any row was crossed.
func (t *table) moveClock(from, to int64) bool {
	forward := to > from
	source, sourceOrder := t.side(!forward)
	target, targetOrder := t.side(forward)
	for len(*source) > 0 && (int64((*source)[0].cell) <= to) == forward {
		e := (*source)[0]
		source.remove(&sourceOrder, e.id)
		target.push(&targetOrder, e)
		t.timeline.crossed = append(t.timeline.crossed, e.id)
	}
	return len(t.timeline.crossed) > 0
}

// schedule enters a row that has become a fact, or takes out one that has ceased to be.
func (t *table) schedule(id uint32, fact bool, now int64) {
	at := t.row(id).cells()[0]
	h, o := t.side(int64(at) <= now)
	if fact {
		h.push(&o, heapEntry{cell: at, id: id})
	} else {
		h.remove(&o, id)
	}
}

// NextTime returns the least time after that of the last Settle that a rule is waiting on: one
// that it gives to passed, where none of its other conditions is known to fail.
func (db *DB) NextTime() (next int64, ok bool) {
	for _, waits := range db.plan.waits {
		t := db.tables[waits.id]
		if id := t.find(nil); id != none {
			if at := int64(t.groups.byRow[id].now.cell); !ok || at < next {
				next, ok = at, true
			}
		}
	}
	return next, ok
}
