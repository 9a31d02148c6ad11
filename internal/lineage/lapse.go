package lineage

import (
	"crypto/sha256"
	"slices"

	"github.com/tarski/tarski/internal/app"
	"github.com/tarski/tarski/internal/record"
	"github.com/tarski/tarski/internal/rules/explain"
	"github.com/tarski/tarski/internal/value"
)

const matchDigestSize = 16

// matchDigest names one match of an invariant's body. It is stored in waivers, so it never changes.
type matchDigest [matchDigestSize]byte

func digestMatch(match value.Row) matchDigest {
	sum := sha256.Sum256(match.AppendKey(nil))
	return matchDigest(sum[:])
}

// matches returns, in order, those that are behind a hold. Only a violation has any.
func (l *Lineage) matches(h *hold) (all []matchDigest) {
	if h.invariant == nil {
		return nil
	}
	for match := range explain.Exactly(h.invariant.Matches, h.violation).Rows(l.db) {
		all = append(all, digestMatch(match))
	}
	slices.SortFunc(all, func(a, b matchDigest) int { return slices.Compare(a[:], b[:]) })
	return all
}

func (l *Lineage) appendMatches(b []byte, h *hold) []byte {
	for _, match := range l.matches(h) {
		b = append(b, match[:]...)
	}
	return b
}

// waive puts a waiver in force.
func (l *Lineage) waive(n *record.Note) {
	covered := map[matchDigest]bool{}
	for rest := n.Matches; len(rest) >= matchDigestSize; rest = rest[matchDigestSize:] {
		covered[matchDigest(rest)] = true
	}
	l.everWaived = true
	put(&l.waived, n.Hold, true)
	put(&l.covered, n.Hold, covered)
	l.release(n.Hold)
}

func (l *Lineage) lapse(id string) {
	unset(l, &l.waived, id)
	unset(l, &l.covered, id)
	if l.undo.on {
		l.undo.add(func() { l.release(id) })
	}
}

// noteMatch has a waiver looked at again when its violation gains a match that it does not cover.
func (l *Lineage) noteMatch(invariant *app.Invariant, match value.Row, added bool) {
	if !added || len(l.waived) == 0 {
		return
	}
	id := l.holdID(invariant.Relation.Name, match[:len(invariant.Relation.Columns)]...)
	if l.waived[id] && !l.covered[id][digestMatch(match)] {
		l.lapsing.add(id)
	}
}

// nextLapse ends a waiver whose cause has ended, so that it holds if it comes back, or has a match
// that no operator has agreed to.
func (l *Lineage) nextLapse() *record.Record {
	for l.lapsing.Len() > 0 {
		id := l.lapsing.take()
		uncovered := func(match matchDigest) bool { return !l.covered[id][match] }
		if h := l.current[id]; l.waived[id] && (h == nil || slices.ContainsFunc(l.matches(h), uncovered)) {
			return l.noted(record.KindLapsed, record.Note{Hold: id})
		}
	}
	return nil
}
