package lineage

import (
	"cmp"
	"slices"
)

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

// Lives returns, in order, stretches of the log that have every record about some effects, and every
// waiver that may have covered them with the programs of its time.
func (l *Lineage) Lives(effects []string) (spans []Span) {
	if l.everWaived {
		return []Span{{1, l.head}}
	}
	for _, id := range effects {
		spans = append(spans, l.Spans(id)...)
	}
	return Join(spans)
}

// Join sorts spans, and makes one of those that are quicker to read through than to find apart.
func Join(spans []Span) (joined []Span) {
	slices.SortFunc(spans, func(a, b Span) int { return cmp.Compare(a.First, b.First) })
	for _, span := range spans {
		if n := len(joined) - 1; n >= 0 && span.First <= joined[n].Last+longGap {
			joined[n].Last = max(joined[n].Last, span.Last)
		} else {
			joined = append(joined, span)
		}
	}
	return joined
}
