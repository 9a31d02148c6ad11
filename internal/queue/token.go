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

// Depart returns how long a running item must wait before it is sent. Starts that were held up
// together would reach the provider together, so one whose tokens are stale takes the next ones.
func (s *Scheduler) Depart(effect string, now time.Time) time.Duration {
	s.clock.advance(now)
	e, c := s.entries.get(effect), &s.clock
	if e == nil || !e.running {
		return 0
	}
	at := c.now
	e.buckets(func(b *bucket, waits bool) {
		if waits && e.stale(b, c) {
			at = max(at, b.readyAt(c))
			b.full = max(b.fullAt(c), c.now) + b.interval
		}
	})
	return time.Duration(at - c.now)
}

// Behind reports whether a FIFO item that was told to start may have an earlier one ahead of it now:
// one that had failed and is retried, or any, if its own admission was lost and has been made again.
func (s *Scheduler) Behind(effect string) bool {
	e := s.entries.get(effect)
	return e != nil && (e.ahead() != nil || e.lane().fifo && e.moved())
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
