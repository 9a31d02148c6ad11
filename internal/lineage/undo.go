package lineage

import (
	"encoding/binary"
	"slices"

	"github.com/tarski/tarski/internal/value"
)

// undo takes back a command that turns out to be refused. Only what the records say is restored
// by hand; what follows from the facts follows them back.
type undo struct {
	on    bool
	steps []func()
	// rows has each input row that came or went. A batch may have millions, so they are flat bytes:
	// the origin of one that went or else 0, its key, then four each for the length of those and for its relation.
	rows                   []byte
	seen, marked           int
	from                   position
	written, logs, changes int
}

func (u *undo) add(step func()) { u.steps = append(u.steps, step) }

func (u *undo) flip(f fact, origin uint64) {
	start := len(u.rows)
	b := f.row.AppendKey(binary.AppendUvarint(roomFor(u.rows, 192), origin))
	u.rows = binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(b, uint32(len(b)-start)), uint32(f.relation.ID))
}

// flipBack removes the rows that came and puts back those that went, the latest first.
func (l *Lineage) flipBack(rows []byte) {
	for len(rows) > 0 {
		end := len(rows) - 8
		start, relation := end-int(binary.BigEndian.Uint32(rows[end:])), l.program.Program.Relations[binary.BigEndian.Uint32(rows[end+4:])]
		var row value.Row
		origin, size := binary.Uvarint(rows[start:])
		_ = row.UnmarshalBinary(rows[start+size : end]) // flip wrote it
		if rows = rows[:start]; origin == 0 {
			l.db.Delete(relation, row)
		} else {
			l.db.SetOrigin(origin)
			l.db.Insert(relation, row)
		}
	}
}

func (l *Lineage) begin() {
	l.undo = undo{on: true, seen: len(l.seen.entries), marked: len(l.marked.entries), from: l.position, written: len(l.written), logs: len(l.logs), changes: len(l.changes)}
}

func (l *Lineage) keep() { l.undo = undo{} }

func (l *Lineage) rollBack() {
	u := l.undo
	l.keep()
	for _, step := range slices.Backward(u.steps) {
		step()
	}
	l.flipBack(u.rows)
	l.seen.truncate(u.seen)
	l.marked.truncate(u.marked)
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
