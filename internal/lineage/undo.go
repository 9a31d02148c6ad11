package lineage

import "slices"

// undo takes back a command that turns out to be refused. Only what the records say is restored
// by hand; what follows from the facts follows them back.
type undo struct {
	on                     bool
	steps                  []func()
	from                   position
	written, logs, changes int
}

func (u *undo) add(step func()) { u.steps = append(u.steps, step) }

func (l *Lineage) begin() {
	l.undo = undo{on: true, from: l.position, written: len(l.written), logs: len(l.logs), changes: len(l.changes)}
}

func (l *Lineage) keep() { l.undo = undo{} }

func (l *Lineage) rollBack() {
	u := l.undo
	l.keep()
	for _, step := range slices.Backward(u.steps) {
		step()
	}
	l.position, l.written = u.from, l.written[:u.written]
	l.db.SetTime(l.latest)
	_ = l.settle()
	l.suspects = nil // what is derived again is not new
	l.logs, l.changes = l.logs[:u.logs], l.changes[:u.changes]
}

// set is put, in a way that can be undone.
func set[V any](l *Lineage, m *map[string]V, key string, v V) {
	save(l, m, key)
	put(m, key, v)
}

// unset is delete, in a way that can be undone.
func unset[V any](l *Lineage, m *map[string]V, key string) {
	save(l, m, key)
	delete(*m, key)
}

func save[V any](l *Lineage, m *map[string]V, key string) {
	if !l.undo.on {
		return
	}
	if old, had := (*m)[key]; had {
		l.undo.add(func() { (*m)[key] = old })
	} else {
		l.undo.add(func() { delete(*m, key) })
	}
}
