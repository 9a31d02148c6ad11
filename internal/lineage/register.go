package lineage

import (
	"encoding/binary"
	"hash/maphash"
	"math/bits"
)

// register has the last record that bore each of some names. A lineage may have millions, so they
// are flat bytes, which cost the collector nothing and go into a snapshot as they are.
type register struct {
	// entries has, for each in order, the lengths of its name and note, its head, its name and its note.
	entries []byte
	count   int
	// slots finds the entries before indexed, by linear probing. It is brought up to date by a search,
	// so a lineage that is only read has none. A slot is some bits of a hash, above an offset plus one.
	slots   []uint64
	indexed int
}

const offsetMask = 1<<40 - 1

// The seed keeps names from being chosen to collide. No result depends on it.
var registerSeed = maphash.MakeSeed()

func (r *register) enter(name string, head uint64, note []byte) {
	b := binary.AppendUvarint(binary.AppendUvarint(roomFor(r.entries, len(name)+len(note)+16), uint64(len(name))), uint64(len(note)))
	r.entries = append(append(binary.AppendUvarint(b, head), name...), note...)
	r.count++
}

// roomFor doubles a full buffer. append grows a large one by a quarter, which leaves four times its size in garbage.
func roomFor(b []byte, n int) []byte {
	if cap(b)-len(b) >= n {
		return b
	}
	return append(make([]byte, 0, 2*len(b)+n), b...)
}

func (r *register) entry(offset int) (name, note []byte, head uint64, next int) {
	var numbers [3]uint64
	for i := range numbers {
		n, size := binary.Uvarint(r.entries[offset:])
		numbers[i], offset = n, offset+size
	}
	name = r.entries[offset:][:numbers[0]]
	note = r.entries[offset+len(name):][:numbers[1]]
	return name, note, numbers[2], offset + len(name) + len(note)
}

// find returns a head of 0 if no record bore the name.
func (r *register) find(name string) (head uint64, note []byte) {
	if name == "" || r.count == 0 {
		return 0, nil
	}
	r.index()
	hash, mask := maphash.String(registerSeed, name), uint64(len(r.slots)-1)
	// Of two entries with one name, the later is further along.
	for at := hash & mask; r.slots[at] != 0; at = (at + 1) & mask {
		if slot := r.slots[at]; slot&^offsetMask == hash&^offsetMask {
			if its, itsNote, itsHead, _ := r.entry(int(slot&offsetMask) - 1); string(its) == name {
				head, note = itsHead, itsNote
			}
		}
	}
	return head, note
}

func (r *register) index() {
	if r.count*4 > len(r.slots)*3 {
		r.slots, r.indexed = make([]uint64, 1<<bits.Len(uint(r.count*3/2+4))), 0
	}
	for r.indexed < len(r.entries) {
		name, _, _, next := r.entry(r.indexed)
		hash := maphash.Bytes(registerSeed, name)
		*r.seek(hash, 0), r.indexed = hash&^offsetMask|uint64(r.indexed+1), next
	}
}

// seek returns the first slot for a hash that has this offset plus one, past any gap; or for 0 the first that is empty.
func (r *register) seek(hash, want uint64) *uint64 {
	mask := uint64(len(r.slots) - 1)
	at := hash & mask
	for r.slots[at]&offsetMask != want {
		at = (at + 1) & mask
	}
	return &r.slots[at]
}

// truncate removes the entries from an offset on. No earlier one has had to probe past their slots.
func (r *register) truncate(from int) {
	for offset := from; offset < len(r.entries); r.count-- {
		name, _, _, next := r.entry(offset)
		if offset < r.indexed {
			*r.seek(maphash.Bytes(registerSeed, name), uint64(offset+1)) = 0
		}
		offset = next
	}
	r.entries, r.indexed = r.entries[:from], min(r.indexed, from)
}
