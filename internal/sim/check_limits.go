package sim

import (
	"time"

	"github.com/tarski/tarski/internal/lineage"
)

// checkLimits holds the queues' limits as the provider sees them. A node that thaws sends what it had in
// hand, which no limit can prevent, so those requests are left out.
func checkLimits(w *world) {
	l := &limiter{world: w}
	w.on.steered.add(func(s steering) { l.steering, l.steeredAt = s, time.Now() })
	w.on.restored.add(func(struct{}) { *l = limiter{world: w} })
	w.on.received.add(func(r *request) {
		if r.queue == "" || r.from.shaken() {
			return
		}
		l.open = append(those(l.open, (*request).open), r)
		l.concurrency(r)
		switch r.queue {
		case payments:
			l.order(r)
		case paced:
			l.rate()
		}
	})
}

type limiter struct {
	*world
	open []*request
	steering
	steeredAt time.Time
	// paidUntil is when the paced queue's rate has made up for the requests so far.
	paidUntil time.Duration
}

// underWay is how long an attempt that started before a control may take to arrive.
const underWay = 3 * time.Second

func (l *limiter) concurrency(r *request) {
	limit := l.limits.concurrency
	switch {
	case l.queue == r.queue && time.Since(l.steeredAt) > underWay:
		limit = l.steering.concurrency
	case r.queue == paced:
		return
	}
	if open := len(those(l.open, func(other *request) bool { return other.queue == r.queue })); open > limit {
		l.violate(limited, "%d requests are open in %s, whose limit is %d", open, r.queue, limit)
	}
}

func (l *limiter) order(r *request) {
	e := l.disk.effects[r.effect]
	if e == nil {
		return
	}
	for _, other := range l.open {
		if rival := l.disk.effects[other.effect]; other != r && rival != nil && rival.inPartitionOf(e) {
			l.violate(limited, "%s and %s are open at once, in one FIFO partition", e.id, rival.id)
		}
	}
	for _, rival := range l.disk.all {
		if !rival.settled && rival.inPartitionOf(e) && rival.aheadOf(e) {
			l.violate(limited, "%s was sent before %s, which is ahead of it in its FIFO partition", e.id, rival.id)
		}
	}
}

func (e *entry) inPartitionOf(other *entry) bool {
	return e.customer == other.customer && lineage.Tenant(e.log.name) == lineage.Tenant(other.log.name)
}

// aheadOf holds across lineages only if the clock and the disk agree on which was admitted first.
func (e *entry) aheadOf(other *entry) bool {
	return e.order < other.order && (e.log == other.log || e.commit < other.commit)
}

// heldUp is how long a start may take to reach the provider without a fresh token.
const heldUp = 20*time.Millisecond + interval/4 + longestDial

func (l *limiter) rate() {
	// In a bubble the clock has no monotonic reading, so a jump upsets the pacing of stalled starts.
	if time.Since(l.clock.jumped) < underWay {
		return
	}
	now := l.clock.felt()
	l.paidUntil = max(l.paidUntil, now) + interval
	if over := l.paidUntil - now - time.Duration(l.burst)*interval; over > heldUp {
		l.violate(limited, "requests in %s are %s ahead of its rate and burst", paced, over)
	}
}
