package lineage

import (
	"cmp"
	"time"

	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/record"
)

// Wake passes the deadlines and fires the timers that are due.
func (l *Lineage) Wake(now time.Time) {
	if l.head == 0 || l.detached {
		return
	}
	l.advance(now)
	// A timer that one of these sets waits for the next call, so that a loop of them cannot keep the lineage.
	for head := l.head; ; {
		e := l.nextTimer()
		if e == nil || e.due > now.UnixMilli() || e.head > head {
			return
		}
		fired := effect.Result{Outcome: effect.Done, Receipt: e.request.Input}
		l.conclude(e, 0, fired, func(result effect.Result) record.Status { return e.afterSuccess(e.status, result) })
	}
}

func compareTimers(a, b *Effect) int {
	return cmp.Or(cmp.Compare(a.due, b.due), cmp.Compare(a.head, b.head))
}

// nextTimer returns the earliest timer that can fire, or nil. Any other is added again when it can.
func (l *Lineage) nextTimer() *Effect {
	for l.timers.Len() > 0 {
		if e := l.timers.items[0]; e.status.State == record.Queued && l.effect(e.id) == e && l.stall(e) == "" {
			return e
		}
		l.timers.take()
	}
	return nil
}

func (l *Lineage) nextWake() int64 {
	wake, waiting := l.db.NextTime()
	if e := l.nextTimer(); e != nil && (!waiting || e.due < wake) {
		return e.due
	}
	if !waiting {
		return 0
	}
	return wake
}
