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

// Troubles counts what needs an operator.
type Troubles struct {
	Parked, Blocked, Held, Quarantined int
}

// Add adds other, the given number of times.
func (t *Troubles) Add(other Troubles, times int) {
	t.Parked, t.Blocked = t.Parked+times*other.Parked, t.Blocked+times*other.Blocked
	t.Held, t.Quarantined = t.Held+times*other.Held, t.Quarantined+times*other.Quarantined
}

// Troubles counts what Effects and Holds would list. It visits only waivers, so every commit can ask.
func (l *Lineage) Troubles() Troubles {
	if l.detached {
		return Troubles{}
	}
	t := Troubles{Parked: l.parked, Blocked: l.troubled - l.parked}
	if len(l.current) == 0 {
		return t
	}
	t.Quarantined = l.db.Len(l.program.Builtins.Quarantined)
	t.Held = len(l.current) - t.Quarantined
	for id := range l.waived {
		switch h := l.current[id]; {
		case h == nil:
		case h.code == CodeQuarantined:
			t.Quarantined--
		default:
			t.Held--
		}
	}
	return t
}

// LatestHold returns the id and code of the last hold to be raised, which may have ended since.
func (l *Lineage) LatestHold() (id, code string) {
	if l.raised == nil {
		return "", ""
	}
	return l.raised.id, l.raised.code
}
