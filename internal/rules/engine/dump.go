package engine

import (
	"encoding/binary"
	"errors"

	"github.com/tarski/tarski/internal/rules/check"
	"github.com/tarski/tarski/internal/value"
)

// A dump is varints: for each relation the number of its rows, and then the origin and cells of each. A text is
// numbered at its first use. There it is 0, its length and its bytes, and later that number plus one.

// Dump appends the rows of some input relations, in no particular order.
func (db *DB) Dump(b []byte, inputs []*check.Relation) []byte {
	own, constants := make([]uint32, len(db.texts.entries)), make([]uint32, len(db.texts.constants.entries))
	var numbered uint32
	for _, rel := range inputs {
		t := db.tables[rel.ID]
		if b = binary.AppendUvarint(b, uint64(db.Len(rel))); t == nil {
			continue
		}
		for id := range t.end {
			r := t.row(id)
			if !r.has(after) {
				continue
			}
			b = binary.AppendUvarint(b, r.rank())
			for i, cell := range r.cells() {
				if t.types[i] != value.TypeText {
					b = binary.AppendUvarint(b, cell)
					continue
				}
				numbers := own
				if cell >= constantText {
					numbers = constants
				}
				number := &numbers[uint32(cell)]
				if b = binary.AppendUvarint(b, uint64(*number)); *number == 0 {
					s := db.texts.text(cell)
					numbered++
					b, *number = append(binary.AppendUvarint(b, uint64(len(s))), s...), numbered
				}
			}
		}
	}
	return binary.BigEndian.AppendUint32(b, numbered)
}

var errDump = errors.New("the dump does not fit its relations")

// Undump inserts into a new DB what Dump gave for the same relations. No two of those rows or texts are
// equal, so none is looked up, and they are hashed afterwards in loops whose waits for memory overlap.
func (db *DB) Undump(b []byte, inputs []*check.Relation) error {
	end := len(b) - 4
	if end < 0 || int(binary.BigEndian.Uint32(b[end:])) > end {
		return errDump
	}
	count := binary.BigEndian.Uint32(b[end:])
	d := undumper{DB: db, b: b[:end], all: string(b), cells: make([]uint64, 0, count)}
	db.texts.entries = make([]text, 0, count+count/4)
	for _, rel := range inputs {
		if rows := d.number(); rows > uint64(len(d.b)+1) {
			return errDump
		} else if rows > 0 {
			d.fill(db.table(db.plan.relations[rel.ID]), uint32(rows))
		}
	}
	if d.bad || d.at != end {
		return errDump
	}
	db.texts.slots.reserve(len(db.texts.entries))
	for id := range db.texts.entries {
		db.texts.slots.add(db.texts.entries[id].hash, uint32(id))
	}
	return nil
}

type undumper struct {
	*DB
	// all is a copy of b, of which each text is a part.
	b   []byte
	all string
	at  int
	// cells has that of each numbered text.
	cells []uint64
	bad   bool
}

func (d *undumper) number() uint64 {
	n, size := binary.Uvarint(d.b[d.at:])
	d.at, d.bad = d.at+max(size, 0), d.bad || size <= 0
	return n
}

func (d *undumper) fill(t *table, rows uint32) {
	t.changed = make([]uint32, 0, rows)
	if d.touched = append(d.touched, t); rows > fewRows {
		t.large = &large{}
	}
	for range rows {
		id := t.extend()
		r := t.row(id)
		r[0], t.changed = uint64(stored|listed|after), append(t.changed, id)
		r.setRank(d.number())
		for i, typ := range t.types {
			if typ == value.TypeText {
				r[header+i] = d.text()
			} else {
				r[header+i] = d.number()
			}
		}
	}
	if t.size = rows; t.large != nil {
		t.hashAll()
	}
}

// text returns the cell of the next text, and retains it.
func (d *undumper) text() uint64 {
	number := d.number()
	if number == 0 {
		size := d.number()
		if d.bad = d.bad || size > uint64(len(d.b)-d.at); d.bad {
			return 0
		}
		s := d.all[d.at:][:size]
		hash := hashText(s)
		cell, constant := d.texts.find(s, hash)
		if !constant {
			cell, d.texts.entries = uint64(len(d.texts.entries)), append(d.texts.entries, text{s: s, hash: hash})
		}
		d.at, d.cells = d.at+len(s), append(d.cells, cell)
		number = uint64(len(d.cells))
	}
	if d.bad = d.bad || number > uint64(len(d.cells)); d.bad {
		return 0
	}
	d.texts.retain(d.cells[number-1])
	return d.cells[number-1]
}
