package queue

import "time"

// A start spends its tokens when it is decided, and reaches the provider a commit later, or never.

// freshness is the least time for which a start's tokens stay good: room for a commit on a slow disk.
const freshness = 20 * time.Millisecond

// buckets calls use for each bucket with a limit that an entry's start is charged to.
func (e *entry) buckets(use func(b *bucket, waits bool)) {
	for _, l := range e.lane().queue.lanes {
		if l.bucket.interval != 0 {
			use(&l.bucket, l == e.lane())
		}
	}
	if sh := e.lane().queue.share; sh != nil && sh.bucket.interval != 0 {
		use(&sh.bucket, e.lane().bucket.interval != 0)
	}
	if a := e.strand.flow.account(); a != nil {
		use(&a.bucket, !a.deny)
	}
}

func (e *entry) stale(b *bucket, c *clock) bool {
	return c.now-e.started > max(int64(freshness), b.interval/4)
}

// Depart returns how long a running item must wait before it is sent, and whether it must then ask again.
// Starts that were held up together would reach the provider together, so one whose tokens are stale takes the next ones.
func (s *Scheduler) Depart(effect string, now time.Time) (wait time.Duration, again bool) {
	s.clock.advance(now)
	e, c := s.entries.get(effect), &s.clock
	if e == nil || !e.running {
		return 0, false
	}
	if l := e.lane(); l.queue.share != nil && l.bucket.interval != 0 && (e.held || e.stale(&l.bucket, c)) {
		return s.departShared(e)
	}
	at := c.now
	e.buckets(func(b *bucket, waits bool) {
		if waits && e.stale(b, c) {
			at = max(at, b.reserve(c))
		}
	})
	s.hold(e, false)
	return time.Duration(at - c.now), false
}

// shareRecheck is how often a held start looks whether its queue's share has changed.
const shareRecheck = 25 * time.Millisecond

// departShared reserves none of the queue's tokens ahead, since the share may be another scheduler's
// by then. The item waits until there is one, and new starts wait for it.
func (s *Scheduler) departShared(e *entry) (wait time.Duration, again bool) {
	c, l := &s.clock, e.lane()
	s.hold(e, true)
	if at := l.queue.share.tokenAt(l, c); at > c.now {
		return time.Duration(min(at, c.now+int64(shareRecheck)) - c.now), true
	}
	// A quota is not shared out, so its token can be reserved, and is fresh when it comes.
	if a := e.strand.flow.account(); a != nil && !a.deny && e.stale(&a.bucket, c) {
		if e.started = max(c.now, a.bucket.reserve(c)); e.started > c.now {
			return time.Duration(e.started - c.now), true
		}
	}
	l.queue.spend(c)
	s.hold(e, false)
	return 0, false
}

// hold counts an entry, or ceases to, among those that wait for a token of their queue's share.
func (s *Scheduler) hold(e *entry, held bool) {
	if e.held == held {
		return
	}
	change, l := -1, e.lane()
	if e.held = held; held {
		change = 1
	}
	l.held += change
	l.queue.share.held += change
	s.activate(l.queue)
}

// spend takes a token for one start.
func (q *queue) spend(c *clock) {
	for _, l := range q.lanes {
		l.bucket.spend(c)
	}
	if q.share != nil {
		q.share.bucket.spend(c)
	}
}

// Forgo is Release for a start that made no attempt. It gives back the tokens, unless they are stale.
func (s *Scheduler) Forgo(effect string, now time.Time) {
	s.clock.advance(now)
	if e := s.entries.get(effect); e != nil && e.running {
		e.buckets(func(b *bucket, _ bool) {
			if !e.stale(b, &s.clock) {
				b.full -= b.interval
			}
		})
		if a := e.strand.flow.account(); a != nil && a.node.line == &s.quotas.paced {
			s.quotas.paced.add(&a.node, key{major: a.decidesAt(&s.clock)})
		}
		s.active.add(&e.lane().queue.node, s.turn())
	}
	s.Release(effect, now)
}
