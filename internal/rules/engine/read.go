package engine

import (
	"iter"

	"github.com/tarski/tarski/internal/rules/check"
	"github.com/tarski/tarski/internal/value"
)

// Reads show an input relation with its staged changes, and a derived one as of the last Settle.
// They may be nested, but the DB must not change while one is under way.

// Contains reports whether a row is a fact.
func (db *DB) Contains(rel *check.Relation, values value.Row) bool {
	t, id := db.find(rel, values)
	return id != none && t.row(id).has(after)
}

// Len returns the number of a relation's rows.
func (db *DB) Len(rel *check.Relation) int {
	if t := db.tables[rel.ID]; t != nil {
		return int(t.size)
	}
	return 0
}

// Rows yields a relation's rows in no particular order. They are the caller's to keep.
func (db *DB) Rows(rel *check.Relation) iter.Seq[value.Row] { return db.Match(rel, nil, nil) }

// Match is Rows, for those that have these values at these columns.
func (db *DB) Match(rel *check.Relation, columns []int, values value.Row) iter.Seq[value.Row] {
	return func(yield func(value.Row) bool) {
		t := db.tables[rel.ID]
		key, ok := db.appendKnown(nil, values)
		if t == nil || !ok {
			return
		}
		for c := t.walk(columns, key); c.id != none; c.advance() {
			if r := t.row(c.id); r.has(after) && r.agrees(columns, key) && !yield(db.decode(t, r)) {
				return
			}
		}
	}
}

func (db *DB) decode(t *table, r row) value.Row {
	return db.texts.decode(make(value.Row, len(t.types)), t.types, r.cells())
}
