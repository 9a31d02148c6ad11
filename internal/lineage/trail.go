package lineage

// trail says where in the log the records about an effect are, from its admission on.
type trail struct {
	last uint64
	// gaps has the heads on each side of every long stretch without one. Most effects have none.
	gaps *[]uint64
}

// longGap is about how many records can be read in the time that it takes to find a place in a log.
const longGap = 4096

// to returns the trail with one more record, and leaves t as it is, for an undo.
func (t trail) to(head uint64) trail {
	if head-t.last > longGap {
		var gaps []uint64
		if t.gaps != nil {
			gaps = *t.gaps
		}
		t.gaps = new(append(gaps, t.last, head))
	}
	t.last = head
	return t
}

// Span is the heads from First to Last.
type Span struct{ First, Last uint64 }

// Spans returns, in order, stretches of the log that have every record about an effect of this lineage.
func (l *Lineage) Spans(effect string) []Span {
	e := l.effect(effect)
	edges := []uint64{e.head}
	if e.trail.gaps != nil {
		edges = append(edges, *e.trail.gaps...)
	}
	var spans []Span
	for edges = append(edges, e.trail.last); len(edges) > 0; edges = edges[2:] {
		spans = append(spans, Span{edges[0], edges[1]})
	}
	return spans
}
