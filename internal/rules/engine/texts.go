package engine

import (
	"hash/maphash"
	"strings"

	"github.com/tarski/tarski/internal/value"
)

var textSeed = maphash.MakeSeed()

// constantText marks the cell of a text that is written in the program.
const constantText = 1 << 32

// texts turns values into cells of 64 bits and back. Equal values of one type have equal cells: a
// number is its bits, and a text is its place here for as long as something retains it.
type texts struct {
	// constants belongs to the plan. Its texts are not counted, and never freed.
	constants *texts
	entries   []text
	slots     slots
	// free is one more than the first unused entry, whose refs leads to the next in the same way.
	free uint32
}

type text struct {
	s          string
	hash, refs uint32
}

func hashText(s string) uint32 { return uint32(maphash.String(textSeed, s)) }

func (t *texts) own(s string, hash uint32) uint32 {
	id, at := t.slots.seek(hash, t.slots.home(hash))
	for id != none && t.entries[id].s != s {
		id, at = t.slots.seek(hash, at+1)
	}
	return id
}

func (t *texts) find(s string, hash uint32) (cell uint64, ok bool) {
	if id := t.constants.own(s, hash); id != none {
		return constantText | uint64(id), true
	}
	id := t.own(s, hash)
	return uint64(id), id != none
}

// known returns the cell of a value, unless it is a text that no row has.
func (t *texts) known(v value.Value) (cell uint64, ok bool) {
	if v.Type() != value.TypeText {
		return v.Bits(), true
	}
	return t.find(v.String(), hashText(v.String()))
}

// intern returns the cell of a value. The caller must see that a text is retained.
func (t *texts) intern(v value.Value) uint64 {
	if v.Type() != value.TypeText {
		return v.Bits()
	}
	s := v.String()
	hash := hashText(s)
	if cell, ok := t.find(s, hash); ok {
		return cell
	}
	// A copy, since s may be a small part of a large payload.
	entry := text{s: strings.Clone(s), hash: hash}
	id := t.free - 1
	if id == none {
		id, t.entries = uint32(len(t.entries)), appendDoubling(t.entries, entry)
	} else {
		t.free, t.entries[id] = t.entries[id].refs, entry
	}
	t.slots.add(hash, id)
	return uint64(id)
}

func (t *texts) retain(cell uint64) {
	if cell < constantText {
		t.entries[cell].refs++
	}
}

func (t *texts) release(cell uint64) {
	if cell >= constantText {
		return
	}
	entry := &t.entries[cell]
	if entry.refs--; entry.refs == 0 {
		t.slots.remove(entry.hash, uint32(cell))
		*entry, t.free = text{refs: t.free}, uint32(cell)+1
	}
}

func (t *texts) text(cell uint64) string {
	if cell >= constantText {
		return t.constants.entries[uint32(cell)].s
	}
	return t.entries[cell].s
}

func (t *texts) value(typ value.Type, cell uint64) value.Value {
	if typ == value.TypeText {
		return value.Text(t.text(cell))
	}
	return value.FromBits(typ, cell)
}

func (t *texts) decode(into value.Row, types []value.Type, cells []uint64) value.Row {
	for i, typ := range types {
		into[i] = t.value(typ, cells[i])
	}
	return into
}
