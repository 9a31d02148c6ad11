package queue

// A queue's items are grouped two ways: by tenant and partition, and by lane. A flow is where a
// tenant meets a lane, and a strand is where a partition does. Only what could start is linked:
//
//	lane.flows → flow.strands → strand.ready
//
// so whatever is blocked is never looked at. Each group exists only while it has entries.

// tenant is one tenant's part of a queue.
type tenant struct {
	name    string
	flows   *flow
	account *account // nil without a quota
}

type flow struct {
	lane    *lane
	tenant  *tenant
	sibling *flow
	node    node[flow]   // in lane.flows, or in account.flows while paced
	turn    key          // in lane.flows, kept while paced
	strands line[strand] // that have something ready and a slot for it, by turn
	size    int          // strands, linked or not
}

type partitionKey struct {
	tenant *tenant
	name   string
}

type partition struct {
	partitionKey
	strands *strand
	entries line[entry] // all of them, oldest first
	running int
	ordered int // FIFO entries that hold a place
}

type strand struct {
	flow      *flow
	partition *partition
	sibling   *strand
	node      node[strand] // in flow.strands
	ready     line[entry]  // by priority, then age
	size      int          // entries, in any state
}

// join returns the item's strand, with the item counted in it.
func (s *Scheduler) join(item *Item) *strand {
	q := s.queue(item.Policy.Name)
	l := q.lane(termsOf(item.Policy, item.Metered), s.clock.now)
	t := q.tenants.get(item.Tenant)
	if t == nil {
		t = s.spareTenants.take()
		t.name, t.account = item.Tenant, s.quotas.open(item.Tenant)
		q.tenants.put(t.name, t)
	}
	name := partitionKey{t, item.Partition}
	p := q.partitions.get(name)
	if p == nil {
		p = s.sparePartitions.take()
		p.partitionKey = name
		q.partitions.put(name, p)
	}
	st := p.strands
	for st != nil && st.flow.lane != l {
		st = st.sibling
	}
	if st == nil {
		st = s.spareStrands.take()
		st.node.owner, st.flow, st.partition = st, s.flow(t, l), p
		st.sibling, p.strands = p.strands, st
		st.flow.size++
	}
	st.size++
	l.size++
	return st
}

func (s *Scheduler) flow(t *tenant, l *lane) *flow {
	for f := t.flows; f != nil; f = f.sibling {
		if f.lane == l {
			return f
		}
	}
	f := s.spareFlows.take()
	f.node.owner, f.lane, f.tenant = f, l, t
	f.sibling, t.flows = t.flows, f
	return f
}

// part undoes a join, and drops each group that it leaves empty.
func (s *Scheduler) part(st *strand) {
	f, p := st.flow, st.partition
	t, q := f.tenant, f.lane.queue
	f.lane.size--
	if st.size--; st.size > 0 {
		return
	}
	link := &p.strands
	for *link != st {
		link = &(*link).sibling
	}
	*link = st.sibling
	s.spareStrands.keep(st)
	if p.strands == nil {
		q.partitions.delete(p.partitionKey)
		s.sparePartitions.keep(p)
	}
	if f.size--; f.size == 0 {
		s.dropFlow(t, f)
	}
}

func (s *Scheduler) dropFlow(t *tenant, f *flow) {
	link := &t.flows
	for *link != f {
		link = &(*link).sibling
	}
	*link = f.sibling
	if t.flows == nil {
		f.lane.queue.tenants.delete(t.name)
		s.quotas.close(t.account)
		s.spareTenants.keep(t)
	}
	s.spareFlows.keep(f)
}

// relink makes the links to a partition's strands true after a change. What becomes able to start
// joins the back of its round.
func (s *Scheduler) relink(p *partition) {
	for st := p.strands; st != nil; st = st.sibling {
		f := st.flow
		able := st.ready.front() != nil && p.running < f.lane.partitionConcurrency
		switch linked := st.node.line != nil; {
		case able && !linked:
			f.strands.add(&st.node, s.turn())
			if f.node.line == nil {
				f.lane.flows.add(&f.node, s.turn())
			}
		case linked && !able:
			st.node.leave()
			if f.strands.front() == nil {
				f.node.leave()
			}
		}
	}
	s.activate(p.strands.flow.lane.queue)
}

// rotate sends a partition and its tenant to the back of their rounds, in every lane.
func (s *Scheduler) rotate(p *partition) {
	for st := p.strands; st != nil; st = st.sibling {
		if st.node.line != nil {
			st.flow.strands.add(&st.node, s.turn())
		}
	}
	for f := p.tenant.flows; f != nil; f = f.sibling {
		if f.node.line == &f.lane.flows {
			f.lane.flows.add(&f.node, s.turn())
		}
	}
}
