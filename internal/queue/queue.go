package queue

import (
	"math"
	"slices"
	"time"

	"github.com/tarski/tarski/internal/effect"
)

// Control is an operator's latest word on a queue.
type Control struct {
	Paused bool
	// Concurrency replaces every item's own; 0 leaves them as frozen.
	Concurrency int
	// Rate replaces every item's own; the zero value leaves them as frozen.
	Rate effect.Rate
}

// queue is a named work queue. Queues are as few as the manifest declares, and are never dropped.
type queue struct {
	name       string
	control    Control
	share      *share      // nil unless the queue is shared
	node       node[queue] // in Scheduler.active or Scheduler.resting
	lanes      []*lane
	tenants    table[string, *tenant]
	partitions table[partitionKey, *partition]
	jammed     line[entry] // to be let in even without a free place
	carried    []bucket    // as they were at the last clean stop
	running    int
	counts     [standings]int
	ages       ages
}

// terms are all that decides whether an item may start, other than its place in its partition.
type terms struct {
	concurrency, partitionConcurrency, maxQueued, burst int
	rate                                                effect.Rate
	fifo, backpressure, metered                         bool
}

func termsOf(p *effect.QueuePolicy, metered bool) terms {
	t := terms{
		concurrency: limit(p.Concurrency), partitionConcurrency: limit(p.PartitionConcurrency), maxQueued: limit(p.MaxQueued),
		burst: p.Burst, rate: p.Rate, fifo: p.FIFO, backpressure: p.Backpressure, metered: metered,
	}
	if t.fifo {
		t.partitionConcurrency = 1
	}
	return t
}

const unlimited = math.MaxInt

func limit(n int) int {
	if n <= 0 {
		return unlimited
	}
	return n
}

// lane holds a queue's items that have the same terms, so that one test passes over them all. A
// queue has one lane, or a few after its policy is edited. Every start in the queue is charged to
// every lane's bucket: old and new rates do not add up.
type lane struct {
	terms
	queue     *queue
	bucket    bucket
	flows     line[flow]  // that have something ready, by turn
	arrived   line[entry] // not yet given a place or told that there is none, oldest first
	saturated line[entry] // oldest first
	size      int         // entries, in any state
	held      int         // entries that have started, and wait for a token of the share
}

// SetControl replaces a queue's control. Attempts that are running go on.
func (s *Scheduler) SetControl(queue string, c Control, now time.Time) {
	s.clock.advance(now)
	q := s.queue(queue)
	q.control = c
	for _, l := range q.lanes {
		old := l.bucket
		l.bucket = l.fullBucket()
		l.bucket.inherit(old, s.clock.now)
		l.inherit(q.carried, s.clock.now)
	}
	s.activate(q)
}

func (s *Scheduler) queue(name string) *queue {
	q := s.queues[name]
	if q == nil {
		q = &queue{name: name}
		q.node.owner = q
		if s.withheld != nil {
			q.share = &share{}
		}
		s.queues[name] = q
	}
	return q
}

// waiting counts the items that hold a place, or have yet to be told whether they do.
func (q *queue) waiting() int { return q.counts[queued] + q.counts[arriving] }

// activate has Next look at q.
func (s *Scheduler) activate(q *queue) {
	if q.node.line != &s.active {
		s.active.add(&q.node, s.turn())
	}
}

func (q *queue) lane(t terms, now instant) *lane {
	for _, l := range q.lanes {
		if l.terms == t {
			return l
		}
	}
	l := &lane{terms: t, queue: q}
	l.bucket = l.fullBucket()
	l.inherit(q.buckets(), now)
	q.lanes = slices.DeleteFunc(q.lanes, func(old *lane) bool { return old.size == 0 && old.bucket.full <= now })
	q.lanes = append(q.lanes, l)
	return l
}

// buckets returns all that remembers the queue's recent starts.
func (q *queue) buckets() []bucket {
	all := slices.Clone(q.carried)
	for _, l := range q.lanes {
		all = append(all, l.bucket)
	}
	return all
}

func (l *lane) inherit(buckets []bucket, now instant) {
	for _, b := range buckets {
		l.bucket.inherit(b, now)
	}
}

func (l *lane) fullBucket() bucket {
	return bucket{pace: newPace(l.queue.control.rate(l.rate).Interval(), l.burst)}
}

func (c Control) rate(frozen effect.Rate) effect.Rate {
	if c.Rate.Count > 0 {
		return c.Rate
	}
	return frozen
}

func (c Control) concurrency(frozen int) int {
	if c.Concurrency > 0 {
		return c.Concurrency
	}
	return frozen
}

func (l *lane) hasSlot() bool { return l.queue.running < l.queue.control.concurrency(l.concurrency) }

// opensAt is when the queue lets this lane start an item, if nothing but the time changes.
func (l *lane) opensAt(c *clock) instant {
	if l.queue.control.Paused || !l.hasSlot() {
		return never
	}
	return max(l.bucket.readyAt(c), l.queue.share.opensAt(l, c))
}
