package queue

import (
	"time"

	"github.com/tarski/tarski/internal/effect"
)

// Scheduler holds every queue of a node. It is not safe for concurrent use. Times should be read
// in the order of the calls, and keep their monotonic reading if they have one: rates and leases
// then ignore changes to the wall clock altogether.
type Scheduler struct {
	clock   clock
	entries table[string, *entry]
	queues  map[string]*queue
	quotas  quotas
	// withheld is nil unless other schedulers share the queues.
	withheld func(tenant string) bool

	active  line[queue] // changed since they last had nothing to say
	resting line[queue] // by the time of their next token
	retries line[entry] // by NotBefore
	leases  line[entry] // by expiry
	renewBy instant
	turns   int64

	spareEntries    spares[entry]
	spareTenants    spares[tenant]
	spareFlows      spares[flow]
	sparePartitions spares[partition]
	spareStrands    spares[strand]
}

// New returns an empty scheduler whose buckets are full. Quotas are by tenant; "*" stands for each
// other tenant, separately.
func New(byTenant map[string]effect.Quota) *Scheduler {
	return &Scheduler{clock: clock{crashed: longAgo}, queues: map[string]*queue{}, quotas: quotas{byTenant: byTenant}}
}

// Put adds an item, or updates the one with its Effect. An update to a running item keeps its slot
// and takes effect at Release.
func (s *Scheduler) Put(item Item, now time.Time) {
	s.clock.advance(now)
	e := s.entries.get(item.Effect)
	if e == nil {
		e = s.newEntry(item.Effect)
		s.entries.put(item.Effect, e)
	}
	e.Item, e.removed, e.denied = item, false, false
	if !e.running {
		s.settle(e)
	}
}

// Stall has an item, if there is one, keep its place in its partition and ask for nothing, not even room.
func (s *Scheduler) Stall(effect, reason string, now time.Time) {
	if e := s.entries.get(effect); e != nil {
		item := e.Item
		item.Stalled, item.Saturated, item.Tried = reason, false, true
		s.Put(item, now)
	}
}

// Remove forgets an item that is terminal. If it is running, its slot stays taken until Release.
func (s *Scheduler) Remove(effect string) {
	e := s.entries.get(effect)
	switch {
	case e == nil:
	case e.running:
		e.removed = true
	default:
		s.forget(e)
	}
}

// Release frees a running item's slot. Unless it was removed, it waits again as it was last Put.
func (s *Scheduler) Release(effect string, now time.Time) {
	s.clock.advance(now)
	e := s.entries.get(effect)
	if e == nil || !e.running {
		return
	}
	s.hold(e, false)
	e.setRunning(false)
	if e.removed {
		s.forget(e)
	} else {
		s.settle(e)
	}
}

// Next returns the next thing to do. Call it until it returns false, after every change.
func (s *Scheduler) Next(now time.Time) (Directive, bool) {
	s.clock.advance(now)
	if e := s.leases.due(s.clock.now); e != nil {
		e.wait.leave()
		return e.directive(Expire), true
	}
	for e := s.retries.first(); e != nil && e.due(now); e = s.retries.first() {
		s.file(e)
	}
	for q := s.resting.due(s.clock.now); q != nil; q = s.resting.due(s.clock.now) {
		s.activate(q)
	}
	s.quotas.sweep(&s.clock)
	// Paced flows go first and in turn, so that a busy queue cannot take all of a tenant's tokens.
	for f := s.quotas.unpace(&s.clock); f != nil; f = s.quotas.unpace(&s.clock) {
		if d, ok := s.serve(f.lane.queue); ok {
			return d, true
		}
	}
	for q := s.active.first(); q != nil; q = s.active.first() {
		if d, ok := s.serve(q); ok {
			return d, true
		}
	}
	return Directive{}, false
}

// Wake returns a time no later than the first at which Next could have something with no other
// change. Once Next has returned false, that time is after now.
func (s *Scheduler) Wake(now time.Time) (time.Time, bool) {
	s.clock.advance(now)
	if s.active.first() != nil {
		return now, true
	}
	next := min(s.resting.earliest(), s.leases.earliest(), s.quotas.paced.earliest())
	at, ok := s.clock.wall(next), next != never
	if e := s.retries.first(); e != nil && (!ok || e.NotBefore.Before(at)) {
		at, ok = e.NotBefore, true
	}
	if ok && at.Before(now) {
		at = now
	}
	return at, ok
}

// turn returns a key that sorts after every turn given out before.
func (s *Scheduler) turn() key {
	s.turns++
	return key{major: s.turns}
}
