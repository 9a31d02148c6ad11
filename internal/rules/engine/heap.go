package engine

import "github.com/tarski/tarski/internal/value"

// heap is a binary heap of a table's rows. Each row knows its position, so any can be removed.
type heap []heapEntry

type heapEntry struct {
	cell uint64
	id   uint32
}

// ordering says how a heap's cells compare, and where its rows are.
type ordering struct {
	rows          *table
	texts         *texts
	typ           value.Type
	greatestFirst bool
}

func (o *ordering) precedes(a, b heapEntry) bool {
	if o.greatestFirst {
		a, b = b, a
	}
	if o.typ == value.TypeInt {
		return int64(a.cell) < int64(b.cell)
	}
	return value.Compare(o.texts.value(o.typ, a.cell), o.texts.value(o.typ, b.cell)) < 0
}

func (h *heap) push(o *ordering, e heapEntry) {
	*h = appendDoubling(*h, e)
	h.sift(o, len(*h)-1, e)
}

func (h *heap) remove(o *ordering, id uint32) {
	at, last := int(o.rows.row(id).position()), (*h)[len(*h)-1]
	if *h = (*h)[:len(*h)-1]; at < len(*h) {
		h.sift(o, at, last)
	}
}

// sift fills a gap with e, moving it up or down to where it belongs.
func (h heap) sift(o *ordering, gap int, e heapEntry) {
	for gap > 0 && o.precedes(e, h[(gap-1)/2]) {
		h.put(o, gap, h[(gap-1)/2])
		gap = (gap - 1) / 2
	}
	for child := 2*gap + 1; child < len(h); child = 2*gap + 1 {
		if child+1 < len(h) && o.precedes(h[child+1], h[child]) {
			child++
		}
		if !o.precedes(h[child], e) {
			break
		}
		h.put(o, gap, h[child])
		gap = child
	}
	h.put(o, gap, e)
}

func (h heap) put(o *ordering, at int, e heapEntry) {
	h[at] = e
	o.rows.row(e.id).setPosition(uint32(at))
}
