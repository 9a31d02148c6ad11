package queue

// serve returns a queue's next directive. A queue that has none rests until a change or its next token.
func (s *Scheduler) serve(q *queue) (Directive, bool) {
	s.active.add(&q.node, s.turn())
	if d, ok := s.fill(q); ok {
		return d, true
	}
	for e := s.choose(q); e != nil; e = s.choose(q) {
		if e.due(s.clock.latest) {
			return s.start(e), true
		}
		s.file(e) // the wall clock has gone back past its retry time
	}
	if d, ok := s.refuse(q); ok {
		return d, true
	}
	q.node.leave()
	next := never
	for _, l := range q.lanes {
		if l.flows.front() != nil {
			next = min(next, l.opensAt(&s.clock))
		}
	}
	if next != never {
		s.resting.add(&q.node, key{major: next})
	}
	return Directive{}, false
}

// choose returns, of the entries that may go now, the first in the partition whose turn it is, of
// the tenant whose turn it is.
func (s *Scheduler) choose(q *queue) *entry {
	var byTenant *node[flow]
	for _, l := range q.lanes {
		if l.opensAt(&s.clock) <= s.clock.now {
			byTenant = earlier(byTenant, s.quotas.firstUnpaced(l, &s.clock))
		}
	}
	if byTenant == nil {
		return nil
	}
	var byPartition *node[strand]
	for f := byTenant.owner.tenant.flows; f != nil; f = f.sibling {
		if f == byTenant.owner || f.open(&s.clock) {
			byPartition = earlier(byPartition, f.strands.front())
		}
	}
	var byPriority *node[entry]
	for st := byPartition.owner.partition.strands; st != nil; st = st.sibling {
		if st == byPartition.owner || st.node.line != nil && st.flow.open(&s.clock) {
			byPriority = earlier(byPriority, st.ready.front())
		}
	}
	return byPriority.owner
}

func (f *flow) open(c *clock) bool { return f.lane.opensAt(c) <= c.now && !f.paced(c) }

// start runs a chosen entry, unless its quota denies it.
func (s *Scheduler) start(e *entry) Directive {
	f, p := e.strand.flow, e.strand.partition
	if a := f.account(); a != nil {
		if a.bucket.readyAt(&s.clock) > s.clock.now {
			e.denied = true
			s.file(e)
			s.rotate(p)
			return e.directive(Deny)
		}
		a.bucket.spend(&s.clock)
	}
	f.lane.queue.spend(&s.clock)
	e.setRunning(true)
	e.lease, e.started = span(e.Policy.Lease), s.clock.now
	s.grant(e)
	s.relink(p)
	s.rotate(p)
	d := e.directive(Start)
	e.buckets(func(_ *bucket, waits bool) {
		if waits {
			d.FreshUntil = s.clock.wall(e.started + int64(freshness))
		}
	})
	return d
}
