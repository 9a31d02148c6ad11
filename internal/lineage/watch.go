package lineage

import (
	"slices"

	"github.com/tarski/tarski/internal/rules/check"
	"github.com/tarski/tarski/internal/rules/engine"
)

// Change is a row of a watched relation that a head added or removed.
type Change struct {
	Head uint64
	engine.Change
}

// Watch has Changes report a relation, and returns the facts that its changes will start from.
func (l *Lineage) Watch(relation *check.Relation) *engine.DB {
	db := l.Facts(relation)
	if !slices.Contains(l.watched, relation) {
		l.watched = append(l.watched, relation)
		db.Watch(relation)
	}
	return db
}

// Unwatch undoes Watch, except for a relation that approvals depend on.
func (l *Lineage) Unwatch(relation *check.Relation) {
	if slices.Contains(l.program.approved, relation) {
		return
	}
	l.watched = slices.DeleteFunc(l.watched, func(r *check.Relation) bool { return r == relation })
	l.db.Unwatch(relation)
}

// Changes returns, in order of head, what commands have changed in the watched relations since it
// was last called. Like Written, they may be shown only once they are stored.
func (l *Lineage) Changes() []Change {
	l.noteAppearances()
	changes := l.changes
	l.changes = nil
	return changes
}

// reset goes back to before the first record. What was watched still is.
func (l *Lineage) reset() {
	watched, restore := l.watched, l.restore
	*l = *New(l.program, l.stored)
	l.restore = restore
	_ = l.settle()
	for _, relation := range watched {
		l.Watch(relation)
	}
}
