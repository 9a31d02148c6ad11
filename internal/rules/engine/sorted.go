package engine

import (
	"iter"
	"math/bits"
	"slices"
	"sort"
	"strings"

	"github.com/tarski/tarski/internal/rules/check"
	"github.com/tarski/tarski/internal/value"
)

// Sorted yields a relation's rows in the order of value.CompareRows: those after the given row, or
// all if that is nil. It yields the same slice each time. The order is remembered until the relation changes.
func (db *DB) Sorted(rel *check.Relation, after value.Row) iter.Seq[value.Row] {
	return func(yield func(value.Row) bool) {
		t := db.tables[rel.ID]
		if t == nil {
			return
		}
		ids, values := db.order(t), make(value.Row, len(t.types))
		if after != nil {
			ids = ids[sort.Search(len(ids), func(i int) bool {
				return value.CompareRows(db.texts.decode(values, t.types, t.row(ids[i]).cells()), after) > 0
			}):]
		}
		// Rows are fetched many at a time, so that the waits for memory overlap.
		var cells []uint64
		for some := range slices.Chunk(ids, 64) {
			cells = cells[:0]
			for _, id := range some {
				r := t.row(id)
				for c := range values {
					cells = append(cells, r[header+c])
				}
			}
			for i := range some {
				if !yield(db.texts.decode(values, t.types, cells[i*len(values):])) {
					return
				}
			}
		}
	}
}

// order returns the ids of a table's facts, sorted.
func (db *DB) order(t *table) []uint32 {
	if t.large != nil && t.sorted != nil {
		return t.sorted
	}
	ids := make([]uint32, 0, t.size)
	for id := range t.end {
		if t.row(id).has(after) {
			ids = append(ids, id)
		}
	}
	// Sorting by digits has costs that do not shrink with the rows, among them one for every text in the DB.
	if len(ids) > 64+len(db.texts.entries)/256 {
		ids = db.sortByDigits(t, ids)
	} else {
		a, b := make(value.Row, len(t.types)), make(value.Row, len(t.types))
		slices.SortFunc(ids, func(i, j uint32) int {
			return value.CompareRows(db.texts.decode(a, t.types, t.row(i).cells()), db.texts.decode(b, t.types, t.row(j).cells()))
		})
	}
	if t.large != nil {
		t.sorted = ids
	}
	return ids
}

// sortByDigits makes one stable pass for each column, last first.
func (db *DB) sortByDigits(t *table, ids []uint32) []uint32 {
	keys, spare := make([]uint64, t.end), make([]uint32, len(ids))
	for column, typ := range slices.Backward(t.types) {
		for id := range t.end {
			keys[id] = t.row(id).cells()[column]
		}
		db.rankCells(typ, ids, keys)
		ids, spare = radixSort(ids, spare, keys)
	}
	return ids
}

// rankCells replaces the cells of these ids with unsigned numbers that are in the order of their values.
func (db *DB) rankCells(typ value.Type, ids []uint32, cells []uint64) {
	const sign = 1 << 63
	if typ == value.TypeText {
		db.rankTexts(ids, cells)
		return
	}
	for id, cell := range cells {
		if typ == value.TypeFloat && cell >= sign {
			cells[id] = ^cell
		} else {
			cells[id] = cell ^ sign
		}
	}
}

func (db *DB) rankTexts(ids []uint32, cells []uint64) {
	// ranks has the DB's own texts and then the program's, as cells do. 0 is for one not met.
	ranks := [2][]uint32{make([]uint32, len(db.texts.entries)), make([]uint32, len(db.texts.constants.entries))}
	rank := func(cell uint64) *uint32 { return &ranks[cell/constantText][cell%constantText] }
	var distinct []uint64
	for _, id := range ids {
		if r := rank(cells[id]); *r == 0 {
			*r, distinct = 1, append(distinct, cells[id])
		}
	}
	slices.SortFunc(distinct, func(a, b uint64) int { return strings.Compare(db.texts.text(a), db.texts.text(b)) })
	for i, cell := range distinct {
		*rank(cell) = uint32(i)
	}
	for _, id := range ids {
		cells[id] = uint64(*rank(cells[id]))
	}
}

// radixSort sorts ids by their keys, stably, and looks only at the digits in which some keys differ.
func radixSort(ids, spare []uint32, keys []uint64) (sorted, unused []uint32) {
	const digits = 1 << 11
	var differing uint64
	for _, id := range ids {
		differing |= keys[id] ^ keys[ids[0]]
	}
	for differing != 0 {
		shift := bits.TrailingZeros64(differing)
		differing &^= (digits - 1) << shift
		var starts [digits + 1]uint32
		for _, id := range ids {
			starts[keys[id]>>shift%digits+1]++
		}
		for d := range digits {
			starts[d+1] += starts[d]
		}
		for _, id := range ids {
			d := keys[id] >> shift % digits
			spare[starts[d]] = id
			starts[d]++
		}
		ids, spare = spare, ids
	}
	return ids, spare
}
