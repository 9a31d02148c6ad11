// Package engine owns the facts that a program derives, and keeps them true as input rows come
// and go, with work that follows the change and not the history. It knows nothing of effects or
// storage, and reads no clock.
//
// Compile lowers each rule to plain joins over numbered relations, adding relations of its own for
// aggregates, deadlines and the like. Every derived row counts the matches that derive it. Settle
// goes through the strata in order, finds exactly the matches that were lost and those that were
// gained, and adjusts the counts. Faults and the members of aggregates are counted in the same way.
package engine

import (
	"github.com/tarski/tarski/internal/rules/check"
	"github.com/tarski/tarski/internal/value"
)

// DB is the facts of one lineage. It is not safe for concurrent use, not even for reading.
// Every row given to it must have the types of its relation.
type DB struct {
	plan *Plan
	// tables is indexed by relation. One that has had no rows is nil.
	tables []*table
	texts  texts
	// touched has the tables whose lists of changes are not empty.
	touched []*table
	changes []Change
	// watched has, by id, the relations that Watch has added to the plan's.
	watched map[int]*check.Relation
	faults  faults
	growth  map[*stratum]*growth
	// round numbers the rounds of recursion.
	round             uint64
	origin            uint64
	time, settledTime int64
	settled           bool
}

// New returns a DB with no rows, at time 0.
func (p *Plan) New() *DB {
	return &DB{plan: p, tables: make([]*table, len(p.relations)), texts: texts{constants: &p.texts}}
}

// Insert adds a row to an input relation, and reports whether it was new. Rules see it at the next Settle.
func (db *DB) Insert(rel *check.Relation, values value.Row) bool {
	cells := make([]uint64, 0, 16)
	for _, v := range values {
		cells = append(cells, db.texts.intern(v))
	}
	t := db.table(db.plan.relations[rel.ID])
	id := t.store(cells, &db.texts)
	added := db.setFact(t, id, true)
	if added {
		t.row(id).setRank(db.origin)
	}
	return added
}

// SetOrigin gives the rows that are new from now on a number, below 2^56, to be known by.
func (db *DB) SetOrigin(origin uint64) { db.origin = origin }

// Origin returns the number that a row of an input relation was given when it was last new, or 0 if it is not there.
func (db *DB) Origin(rel *check.Relation, values value.Row) uint64 {
	if t, id := db.find(rel, values); id != none && t.row(id).has(after) {
		return t.row(id).rank()
	}
	return 0
}

// Delete removes a row from an input relation, and reports whether it was there. Rules see that at
// the next Settle.
func (db *DB) Delete(rel *check.Relation, values value.Row) bool {
	t, id := db.find(rel, values)
	return id != none && db.setFact(t, id, false)
}

// SetTime sets the time up to which passed holds, in Unix ms, from the next Settle on. It may go back.
func (db *DB) SetTime(ms int64) { db.time = ms }

// Time returns what SetTime last set.
func (db *DB) Time() int64 { return db.time }

func (db *DB) find(rel *check.Relation, values value.Row) (*table, uint32) {
	cells, ok := db.appendKnown(make([]uint64, 0, 16), values)
	if !ok {
		return nil, none
	}
	t := db.tables[rel.ID]
	return t, t.find(cells)
}

// appendKnown appends the cells of values, unless no row can have them.
func (db *DB) appendKnown(cells []uint64, values value.Row) ([]uint64, bool) {
	for _, v := range values {
		cell, ok := db.texts.known(v)
		if !ok {
			return nil, false
		}
		cells = append(cells, cell)
	}
	return cells, true
}

// table returns a relation's table, to add to it.
func (db *DB) table(rel *relation) *table {
	if t := db.tables[rel.id]; t != nil {
		return t
	}
	t := &table{relation: rel}
	if rel.aggregate != nil {
		t.groups = newGroups(rel.aggregate)
	}
	if rel.timed {
		t.timeline = &timeline{}
	}
	db.tables[rel.id] = t
	return t
}

// touch lists a row as changed, and returns it.
func (db *DB) touch(t *table, id uint32) row {
	r := t.row(id)
	if !r.has(listed) {
		if len(t.changed) == 0 {
			db.touched = append(db.touched, t)
		}
		r.mark(listed)
		t.changed = appendDoubling(t.changed, id)
	}
	return r
}

// setFact reports whether it made a difference.
func (db *DB) setFact(t *table, id uint32, fact bool) bool {
	if t.row(id).has(after) == fact {
		return false
	}
	t.setFact(db.touch(t, id), fact)
	return true
}
