package queue

import (
	"math"
	"slices"
	"time"

	"github.com/tarski/tarski/internal/effect"
)

// Limits is a queue's capacity over all the schedulers that share it.
type Limits struct {
	Concurrency int
	// Interval is the time to earn one start, or 0 for no rate. Burst is how many can be saved up.
	Interval time.Duration
	Burst    int
}

// Share is one scheduler's part of a queue's Limits. With Tokens of the burst goes as much of the
// rate, so parts that add up to no more than the whole keep both in every window.
type Share struct {
	Of            Limits
	Slots, Tokens int
	// Owed is how long tokens that are new to the share take to be earned back from their last holder's starts.
	Owed time.Duration
	// Others is what the other schedulers have queued between them, as last heard.
	Others Depth
}

// Depth is how many max_queued places are taken, and whether that asks for backpressure.
type Depth struct {
	Queued int
	Full   bool
}

// Use is what a scheduler has and wants of a queue.
type Use struct {
	// Limits are the strictest of the items that are ready, or with none the declared ones.
	Limits Limits
	// Demand counts what is running, and what is queued if any of that is ready.
	Running, Demand int
	Depth           Depth
	// Owed is how long its starts so far take to be earned back.
	Owed time.Duration
}

// share is a queue's Share, with the bucket that keeps it.
type share struct {
	Share
	bucket bucket
	// held counts the entries that have started and wait for a token. They get the next ones.
	held int
}

// Share has every queue start items only within what SetShare gives it, and no item start while
// withheld is true of its tenant. Call it once, and Reconsider whenever withheld changes its mind.
func (s *Scheduler) Share(withheld func(tenant string) bool, now time.Time) {
	s.withheld = withheld
	for _, q := range s.queues {
		q.share = &share{}
	}
	s.Reconsider(now)
}

// SetShare replaces a queue's share. Attempts that are running go on.
func (s *Scheduler) SetShare(queue string, to Share, now time.Time) {
	s.clock.advance(now)
	q := s.queue(queue)
	b := &q.share.bucket
	if b.pace = newPace(to.Of.Interval, to.Of.Burst); to.Tokens > 0 {
		// The depth, which is a time, is the same for every part. So full means the same for all.
		b.interval = (b.interval*int64(to.Of.Burst) + int64(to.Tokens) - 1) / int64(to.Tokens)
	}
	if to.Tokens > q.share.Tokens {
		b.full = max(b.full, s.clock.now+min(span(to.Owed), b.depth))
	}
	if to.Of.Interval != q.share.Of.Interval || to.Of.Burst != q.share.Of.Burst {
		b.full = min(b.full, s.clock.now+b.depth)
	}
	q.share.Share = to
	s.activate(q)
}

// Uses describes every queue that is declared or has had items.
func (s *Scheduler) Uses(declared map[string]*effect.QueuePolicy, now time.Time) map[string]Use {
	s.clock.advance(now)
	for name := range declared {
		s.queue(name)
	}
	uses := make(map[string]Use, len(s.queues))
	for name, q := range s.queues {
		u := Use{Running: q.running, Demand: q.running, Depth: Depth{q.counts[queued], q.full()}}
		var ready []terms
		for _, l := range q.lanes {
			if l.flows.front() != nil && !q.control.Paused {
				ready, u.Demand = append(ready, l.terms), q.running+q.waiting()
			} else if l.held > 0 {
				ready = append(ready, l.terms)
			}
		}
		switch {
		case ready != nil:
		case declared[name] != nil:
			ready = []terms{termsOf(declared[name], false)}
		case len(q.lanes) > 0:
			ready = []terms{q.lanes[len(q.lanes)-1].terms}
		default:
			continue
		}
		for _, b := range append(q.buckets(), q.share.bucket) {
			u.Owed = max(u.Owed, time.Duration(b.fullAt(&s.clock)-s.clock.now))
		}
		u.Limits = q.control.strictest(ready)
		uses[name] = u
	}
	return uses
}

// ample stands for no limit, and can be added up.
const ample = math.MaxInt32

func (c Control) strictest(all []terms) Limits {
	l := Limits{Concurrency: ample, Burst: ample}
	for _, t := range all {
		l.Concurrency = min(l.Concurrency, c.concurrency(t.concurrency))
		if p := newPace(c.rate(t.rate).Interval(), t.burst); p.interval > 0 {
			l.Interval, l.Burst = max(l.Interval, time.Duration(p.interval)), min(l.Burst, int(p.depth/p.interval))
		}
	}
	if l.Interval == 0 {
		l.Burst = 0
	}
	return l
}

// Unserved reports whether an item could start if only its queue had a larger share.
func (s *Scheduler) Unserved() bool {
	for _, q := range s.queues {
		if !q.control.Paused && slices.ContainsFunc(q.lanes, func(l *lane) bool {
			return l.flows.front() != nil && l.hasSlot() && q.share.opensAt(l, &s.clock) == never
		}) {
			return true
		}
	}
	return false
}

// opensAt is when the share lets a lane start an item. A part of laxer limits than the lane's is no
// use to it. A nil share is the whole.
func (sh *share) opensAt(l *lane, c *clock) instant {
	switch {
	case sh == nil:
		return longAgo
	case l.queue.running >= sh.Slots || sh.Of.Concurrency > l.queue.control.concurrency(l.concurrency):
		return never
	case l.bucket.interval == 0:
		return longAgo
	case sh.held > 0:
		return never
	}
	return sh.tokenAt(l, c)
}

// tokenAt is when the share has a token for a lane with a rate.
func (sh *share) tokenAt(l *lane, c *clock) instant {
	if sh.Tokens == 0 || span(sh.Of.Interval) < l.bucket.interval {
		return never
	}
	return sh.bucket.readyAt(c)
}

func (sh *share) others() Depth {
	if sh == nil {
		return Depth{}
	}
	return sh.Others
}
