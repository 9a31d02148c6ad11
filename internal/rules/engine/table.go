package engine

const (
	// A table of so few rows is searched from end to end. Most lineages never have a larger one.
	fewRows = 8
	// Rows are kept in pages, so that a large table grows without being copied.
	pageRows = 1 << 10
)

// table is the rows of one relation in one DB. A row keeps its id until it is removed, which is
// not before the end of the Settle in which it stops being a fact.
type table struct {
	*relation
	first []uint64
	// large is nil while there have never been more than fewRows.
	*large
	// changed has every row whose flags or group may have changed since the last Settle.
	changed []uint32
	// groups is for the results of an aggregate, and timeline for the times that a rule compares.
	groups   *groups
	timeline *timeline

	// end is above every id. free is one more than an unused id, whose count leads to the next in the same way.
	end, free uint32
	// The number of facts before, after, and throughout.
	was, size, kept uint32
}

type large struct {
	pages   [][]uint64
	slots   slots
	indexes []*index
	// sorted is the facts in order, or nil if that is not known.
	sorted []uint32
}

func (t *table) row(id uint32) row {
	page := t.first
	if id >= pageRows {
		page = t.pages[id/pageRows-1]
	}
	at := int(id%pageRows) * t.stride
	return page[at : at+t.stride]
}

// sees reports whether any row may be in a view. t may be nil.
func (t *table) sees(view flags) bool {
	switch {
	case t == nil:
		return false
	case view == before:
		return t.was > 0
	case view == throughout:
		return t.kept > 0
	}
	return t.size > 0
}

// find returns the id of the row with these cells, whether or not it is a fact, or none. t may be nil.
func (t *table) find(cells []uint64) uint32 {
	switch {
	case t == nil:
		return none
	case t.large != nil:
		return t.findHashed(cells, hashCells(cells))
	}
	for id := range t.end {
		if r := t.row(id); r.has(stored) && r.equals(cells) {
			return id
		}
	}
	return none
}

func (t *table) findHashed(cells []uint64, hash uint32) uint32 {
	id, at := t.slots.seek(hash, t.slots.home(hash))
	for id != none && !t.row(id).equals(cells) {
		id, at = t.slots.seek(hash, at+1)
	}
	return id
}

// store returns the id of the row with these cells. If there is none it adds one, which is not yet a fact.
func (t *table) store(cells []uint64, texts *texts) uint32 {
	if id := t.find(cells); id != none {
		return id
	}
	id := t.allocate()
	r := t.row(id)
	r[0], r[1] = uint64(stored), 0
	copy(r.cells(), cells)
	for _, c := range t.textColumns {
		texts.retain(cells[c])
	}
	if t.large != nil {
		t.slots.add(hashCells(cells), id)
		for _, ix := range t.indexes {
			ix.add(t, id)
		}
	}
	return id
}

func (t *table) allocate() uint32 {
	if id := t.free - 1; id != none {
		t.free = t.row(id).count()
		return id
	}
	if t.end == fewRows {
		t.large = &large{}
		t.hashAll()
	}
	return t.extend()
}

// hashAll fills the empty slots of a large table that has no free place.
func (t *table) hashAll() {
	t.slots.reserve(int(t.end))
	for id := range t.end {
		t.slots.add(hashCells(t.row(id).cells()), id)
	}
}

// extend returns a new id, whose row is zero.
func (t *table) extend() uint32 {
	id := t.end
	switch {
	case id >= pageRows && id%pageRows == 0:
		t.pages = append(t.pages, make([]uint64, pageRows*t.stride))
	case id < pageRows && int(id)*t.stride == len(t.first):
		grown := make([]uint64, max(t.stride, 2*len(t.first)))
		copy(grown, t.first)
		t.first = grown
	}
	t.end++
	return id
}

// appendDoubling is append for a slice that may reach millions. The built-in one grows a large slice
// by a quarter, and so leaves four times its size in garbage.
func appendDoubling[S ~[]E, E any](s S, e E) S {
	if len(s) == cap(s) && len(s) > 0 {
		s = append(make(S, 0, 2*len(s)), s...)
	}
	return append(s, e)
}

func (t *table) remove(id uint32, texts *texts) {
	r := t.row(id)
	if t.large != nil {
		t.slots.remove(hashCells(r.cells()), id)
		for _, ix := range t.indexes {
			ix.remove(t, id)
		}
	}
	for _, c := range t.textColumns {
		texts.release(r.cells()[c])
	}
	r[0], r[1], t.free = 0, uint64(t.free), id+1
}

// setFact makes a row a fact from now on, or stops it being one. The row must be listed.
func (t *table) setFact(r row, fact bool) {
	if r.has(after) == fact {
		return
	}
	delta := uint32(1)
	if fact {
		r.mark(after)
	} else {
		r.unmark(after | aged)
		delta = -delta
	}
	t.size += delta
	if r.has(before) {
		t.kept += delta
	}
	if t.large != nil && t.sorted != nil {
		t.sorted = nil
	}
}
