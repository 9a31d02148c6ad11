package lineage

import (
	"time"

	"github.com/tarski/tarski/internal/record"
)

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

// Due returns when a queued effect could first have started, had its queue let it.
func (l *Lineage) Due(id string) (queue string, at time.Time) {
	e := l.effect(id)
	if e == nil || e.isTimer() {
		return "", at
	}
	// The order of admission is a time too, and finer than a record's.
	if at = record.Moment(max(e.since, e.status.NotBefore)); e.order/int64(time.Millisecond) == at.UnixMilli() {
		at = time.Unix(0, e.order)
	}
	return e.terms.Queue.Name, at
}
