package queue_test

import (
	"cmp"
	"slices"
	"time"

	"pgregory.net/rapid"

	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/queue"
	_ "github.com/tarski/tarski/internal/seededtest"
)

// job is what a node knows of an item.
type job struct {
	queue.Item
	placed                            queue.Item // as when it started, while it runs
	running, removed, denied, expired bool
	refused, invited                  bool
	expires                           time.Duration
}

// limiter is a rate as a provider would count it.
type limiter struct {
	name     string
	interval time.Duration
	burst    int
}

// ledger lists the starts that a queue or a quota has seen.
type ledger struct {
	starts  []time.Duration
	emptied *time.Duration // when the scheduler was last entitled to assume that no token was left
}

// within says whether one more start at now keeps every window to its limit.
func (l limiter) within(starts []time.Duration, now time.Duration) bool {
	for i, at := range starts {
		if time.Duration(len(starts)-i+1)*l.interval > max(time.Duration(l.burst)*l.interval, 5*time.Millisecond)+now-at {
			return false
		}
	}
	return true
}

func (l limiter) surelyAllows(seen ledger, now time.Duration) bool {
	if seen.emptied != nil && l.interval > 0 {
		since, _ := slices.BinarySearch(seen.starts, *seen.emptied)
		if time.Duration(len(seen.starts)-since+1)*l.interval > now-*seen.emptied {
			return false
		}
	}
	return l.within(seen.starts, now)
}

// checker judges directives by brute force over a plain list of jobs.
type checker struct {
	t        *rapid.T
	now      time.Time
	elapsed  time.Duration
	jobs     []*job
	quotas   map[string]effect.Quota
	controls map[string]queue.Control
	ledgers  map[string]ledger           // by queue or tenant
	counted  map[limiter][]time.Duration // the starts made under each limit
}

func (c *checker) count(match func(*job) bool) (n int) {
	for _, j := range c.jobs {
		if match(j) {
			n++
		}
	}
	return n
}

func samePartition(a, b queue.Item) bool {
	return a.Policy.Name == b.Policy.Name && a.Tenant == b.Tenant && a.Partition == b.Partition
}

func older(a, b queue.Item) bool {
	return cmp.Or(cmp.Compare(a.Order, b.Order), cmp.Compare(a.Effect, b.Effect)) < 0
}

func (c *checker) queued(name string) int {
	return c.count(func(j *job) bool {
		return j.Policy.Name == name && !j.running && !j.refused && (j.Stalled == "" || j.Saturated)
	})
}

func (c *checker) inFlight(name string) int {
	return c.count(func(j *job) bool { return j.running && j.placed.Policy.Name == name })
}

func (c *checker) rate(j *job) limiter {
	return limiter{j.Policy.Name, cmp.Or(c.controls[j.Policy.Name].Rate, j.Policy.Rate).Interval(), j.Policy.Burst}
}

func (c *checker) quota(j *job) (l limiter, deny bool) {
	q, named := c.quotas[j.Tenant]
	if !named {
		q = c.quotas["*"]
	}
	if !j.Metered {
		return limiter{}, false
	}
	return limiter{j.Tenant, q.Rate.Interval(), q.Burst}, q.Deny
}

// forbidden names a rule, other than a rate, that a start would break.
func (c *checker) forbidden(j *job) string {
	p, control := j.Policy, c.controls[j.Policy.Name]
	beside := c.count(func(o *job) bool { return o.running && samePartition(o.placed, j.Item) })
	ahead := c.count(func(o *job) bool { return !o.running && samePartition(o.Item, j.Item) && older(o.Item, j.Item) })
	switch {
	case j.running || j.denied || j.refused || j.Saturated || j.Stalled != "":
		return "state"
	case c.now.Before(j.NotBefore):
		return "retry time"
	case control.Paused:
		return "pause"
	case c.inFlight(p.Name) >= cmp.Or(control.Concurrency, p.Concurrency):
		return "concurrency"
	case p.PartitionConcurrency > 0 && beside >= p.PartitionConcurrency:
		return "partition concurrency"
	case p.FIFO && beside+ahead > 0:
		return "FIFO"
	}
	return ""
}

func (c *checker) surelyMayStart(j *job) bool {
	quota, _ := c.quota(j)
	return c.forbidden(j) == "" && c.rate(j).surelyAllows(c.ledgers[j.Policy.Name], c.elapsed) &&
		quota.surelyAllows(c.ledgers[quota.name], c.elapsed)
}

func (c *checker) require(ok bool, format string, args ...any) {
	c.t.Helper()
	if !ok {
		c.t.Fatalf(format, args...)
	}
}

func (c *checker) directive(d queue.Directive) *job {
	i := slices.IndexFunc(c.jobs, func(j *job) bool { return j.Effect == d.Effect })
	c.require(i >= 0, "%v for an unknown item", d)
	j := c.jobs[i]
	switch d.Action {
	case queue.Start:
		c.start(j)
	case queue.Deny:
		quota, deny := c.quota(j)
		c.require(deny && c.forbidden(j) == "" && !quota.surelyAllows(c.ledgers[quota.name], c.elapsed), "groundless %v", d)
		j.denied = true
	case queue.Saturate:
		j.refused = true
		c.require(!j.Tried && !j.invited && !j.running && !j.Policy.Backpressure && c.queued(j.Policy.Name) >= j.Policy.MaxQueued, "groundless %v", d)
	case queue.Room:
		c.require(j.refused, "%v for an item that is not saturated", d)
		j.refused, j.invited = false, true
	case queue.Expire:
		c.require(j.running && !j.expired && j.expires <= c.elapsed, "groundless %v", d)
		j.expired = true
	}
	return j
}

func (c *checker) start(j *job) {
	c.require(c.forbidden(j) == "", "%s started against its %s", j.Effect, c.forbidden(j))
	for _, o := range c.jobs {
		first := o.Priority > j.Priority || o.Priority == j.Priority && older(o.Item, j.Item)
		hasPlace := o.Tried || o.Policy.Backpressure || older(o.Item, j.Item) && !j.Tried && !j.invited && o.Policy.MaxQueued > 100
		c.require(!first || !hasPlace || !samePartition(o.Item, j.Item) || o.Policy.FIFO || j.Policy.FIFO || !c.surelyMayStart(o),
			"%s started before %s", j.Effect, o.Effect)
	}
	quota, _ := c.quota(j)
	for _, l := range []limiter{c.rate(j), quota} {
		c.require(l.within(c.counted[l], c.elapsed), "%s passed %+v at %v after %v", j.Effect, l, c.elapsed, c.counted[l])
		c.counted[l] = append(c.counted[l], c.elapsed)
		seen := c.ledgers[l.name]
		seen.starts = append(seen.starts, c.elapsed)
		c.ledgers[l.name] = seen
	}
	j.running, j.expired, j.placed, j.expires = true, false, j.Item, c.elapsed+j.Policy.Lease
}

// rest checks a scheduler that has nothing more to say.
func (c *checker) rest(s *queue.Scheduler) {
	renewBy, renewing := s.RenewBy()
	for _, j := range c.jobs {
		c.require(!c.surelyMayStart(j), "%s could start", j.Effect)
		c.require(!j.refused || c.queued(j.Policy.Name) >= j.Policy.MaxQueued, "there is room for %s", j.Effect)
		if j.running && !j.expired {
			left := j.expires - c.elapsed
			c.require(left > 0, "the lease of %s has run out", j.Effect)
			c.require(renewing && renewBy.Sub(c.now) <= left-j.placed.Policy.Lease*2/3, "renewal is late for %s", j.Effect)
		}
	}
	for _, q := range s.Queues(nil) {
		c.require(q.Queued == c.queued(q.Name) && q.InFlight == c.inFlight(q.Name), "wrong counts in %+v", q)
	}
	waiting := s.Inspect("", c.now, 0)
	c.require(len(waiting) == c.count(func(j *job) bool { return !j.running }), "%d wait, of %d", len(waiting), len(c.jobs))
	c.require(slices.Equal(s.Inspect("", c.now, 2), waiting[:min(2, len(waiting))]), "a limit changes who is oldest")
	for _, w := range waiting {
		c.require(w.WaitsFor != "turn", "nothing keeps %s waiting", w.Effect)
	}
}
