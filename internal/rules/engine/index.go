package engine

import "slices"

// index chains together the rows of a table that agree on some columns.
type index struct {
	columns []int
	// heads has the first row of each chain.
	heads slots
	links []link
}

type link struct{ previous, next uint32 }

// index returns a large table's index on these columns. It is built at its first use, so that
// loading a lineage pays only for the indexes that loading needs.
func (t *table) index(columns []int) *index {
	for _, ix := range t.indexes {
		if slices.Equal(ix.columns, columns) {
			return ix
		}
	}
	ix := &index{columns: slices.Clone(columns), links: make([]link, t.end)}
	for id := range t.end {
		if t.row(id).has(stored) {
			ix.add(t, id)
		}
	}
	t.indexes = append(t.indexes, ix)
	return ix
}

// first returns the first row with this key, or none.
func (ix *index) first(t *table, key []uint64) uint32 {
	id, _ := ix.seek(t, key, hashCells(key))
	return id
}

func (ix *index) seek(t *table, key []uint64, hash uint32) (id, at uint32) {
	id, at = ix.heads.seek(hash, ix.heads.home(hash))
	for id != none && !t.row(id).agrees(ix.columns, key) {
		id, at = ix.heads.seek(hash, at+1)
	}
	return id, at
}

func (ix *index) appendKey(key []uint64, r row) []uint64 {
	for _, c := range ix.columns {
		key = append(key, r.cells()[c])
	}
	return key
}

// add puts a row first in its chain, where a walk that is under way does not meet it.
func (ix *index) add(t *table, id uint32) {
	if int(id) == len(ix.links) {
		ix.links = appendDoubling(ix.links, link{})
	}
	key := ix.appendKey(make([]uint64, 0, 8), t.row(id))
	hash := hashCells(key)
	head, at := ix.seek(t, key, hash)
	ix.links[id] = link{previous: none, next: head}
	if head == none {
		ix.heads.add(hash, id)
		return
	}
	ix.links[head].previous = id
	ix.heads.set(at, hash, id)
}

func (ix *index) remove(t *table, id uint32) {
	l := ix.links[id]
	if l.next != none {
		ix.links[l.next].previous = l.previous
	}
	if l.previous != none {
		ix.links[l.previous].next = l.next
		return
	}
	hash := hashCells(ix.appendKey(make([]uint64, 0, 8), t.row(id)))
	if l.next == none {
		ix.heads.remove(hash, id)
	} else {
		ix.heads.set(ix.heads.place(hash, id), hash, l.next)
	}
}

// cursor walks the stored rows of a table that have a key, facts or not.
type cursor struct {
	// index is nil for a walk from end to end, which leaves it to the caller to check the key.
	index *index
	id    uint32
}

func (t *table) walk(columns []int, key []uint64) cursor {
	if t.large == nil || len(columns) == 0 {
		return cursor{id: t.end - 1}
	}
	ix := t.index(columns)
	return cursor{index: ix, id: ix.first(t, key)}
}

// advance moves on. After the last row, id is none.
func (c *cursor) advance() {
	if c.index == nil {
		c.id--
	} else {
		c.id = c.index.links[c.id].next
	}
}
