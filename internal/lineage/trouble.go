package lineage

import (
	"cmp"
	"slices"
	"time"

	"github.com/tarski/tarski/internal/record"
)

// Tally counts things of one kind, and keeps the first few.
type Tally[T any] struct {
	Count int
	// Codes counts them by their code.
	Codes map[string]int
	First []T
}

// add makes the thing only if it is to be kept.
func (t *Tally[T]) add(keep int, code string, thing func() T) {
	if t.Codes == nil {
		t.Codes = map[string]int{}
	}
	t.Codes[code]++
	if t.Count++; len(t.First) < keep {
		t.First = append(t.First, thing())
	}
}

// TimedHold is a hold, and when it began.
type TimedHold struct {
	HoldView
	// Head is the record that raised it. It is 0 for one that the rules derive, since loading runs them only once.
	Head uint64
	// Since is the time of the lineage's last record, until a caller has looked up that of Head.
	Since time.Time
}

// Trouble is what needs an operator.
type Trouble struct {
	Parked, Blocked Tally[EffectView]
	// Stalled has the holds that stand for a run which cannot go on.
	Held, Stalled, Quarantined Tally[TimedHold]
}

// AddTrouble adds the lineage's own to t, which keeps so many of each kind. running is as for Effects.
func (l *Lineage) AddTrouble(t *Trouble, keep int, running func(effect string) bool) {
	for _, e := range l.effects {
		switch s := l.recovered(e, running); s.State {
		case record.Parked:
			t.Parked.add(keep, s.Code, func() EffectView { return l.view(e, s) })
		case record.Blocked:
			t.Blocked.add(keep, s.Code, func() EffectView { return l.view(e, s) })
		}
	}
	var holds []*hold
	for id, h := range l.current {
		if !l.waived[id] {
			holds = append(holds, h)
		}
	}
	slices.SortFunc(holds, func(a, b *hold) int { return cmp.Or(cmp.Compare(a.detail, b.detail), cmp.Compare(a.id, b.id)) })
	var releases map[*hold][]Held
	var quarantined map[string]uint64
	for _, h := range holds {
		timed := func(head uint64) TimedHold {
			return TimedHold{HoldView: l.holdView(h, releases[h]), Head: head, Since: record.Moment(l.time)}
		}
		switch {
		case h.code == CodeQuarantined:
			t.Quarantined.add(keep, h.code, func() TimedHold {
				if quarantined == nil {
					quarantined = l.quarantinedHeads()
				}
				return timed(quarantined[h.id])
			})
		case h.scope == holdsNothing:
			t.Stalled.add(keep, h.code, func() TimedHold { return timed(l.run.Stalled) })
		default:
			t.Held.add(keep, h.code, func() TimedHold {
				if releases == nil {
					releases = l.releases()
				}
				return timed(0)
			})
		}
	}
}

// quarantinedHeads is by the id of the hold.
func (l *Lineage) quarantinedHeads() map[string]uint64 {
	heads, relation := map[string]uint64{}, l.program.Builtins.Quarantined
	for row := range l.Facts(relation).Rows(relation) {
		heads[l.holdID("quarantine", row[0])] = uint64(row[0].Int())
	}
	return heads
}
