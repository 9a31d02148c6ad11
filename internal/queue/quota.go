package queue

import "github.com/tarski/tarski/internal/effect"

// quotas holds the tenants' egress quotas, which span queues.
type quotas struct {
	byTenant map[string]effect.Quota
	accounts table[string, *account]
	paced    line[account] // that have flows waiting, by when those may go on
	idle     line[account] // that no queue uses, by when their buckets are full
	pacings  int64
}

// account is one tenant's use of its quota.
type account struct {
	tenant string
	bucket bucket
	deny   bool
	node   node[account] // in quotas.paced or quotas.idle
	flows  line[flow]    // whose turn came while there was no token, in that order
	queues int
}

// open returns a tenant's account for one more queue to use, or nil if it has no quota.
func (qs *quotas) open(tenant string) *account {
	a := qs.accounts.get(tenant)
	if a == nil {
		quota, named := qs.byTenant[tenant]
		if !named {
			quota = qs.byTenant["*"]
		}
		if quota.Rate.Count == 0 {
			return nil
		}
		a = &account{tenant: tenant, deny: quota.Deny, bucket: bucket{pace: newPace(quota.Rate.Interval(), quota.Burst)}}
		a.node.owner = a
		qs.accounts.put(tenant, a)
	}
	if a.queues++; a.queues == 1 {
		a.node.leave()
	}
	return a
}

func (qs *quotas) close(a *account) {
	if a == nil {
		return
	}
	if a.queues--; a.queues == 0 {
		qs.idle.add(&a.node, key{major: a.bucket.full})
	}
}

// sweep drops idle accounts that are as good as new.
func (qs *quotas) sweep(c *clock) {
	for a := qs.idle.due(c.now); a != nil; a = qs.idle.due(c.now) {
		a.node.leave()
		qs.accounts.delete(a.tenant)
	}
}

// decidesAt is when the account stops making requests wait. A denying quota does so only after a
// crash, until its bucket could have filled: the lack of tokens is then a guess, and no ground for
// failing a request.
func (a *account) decidesAt(c *clock) instant {
	if a.deny {
		return min(a.bucket.readyAt(c), c.crashed+a.bucket.depth)
	}
	return a.bucket.readyAt(c)
}

// account returns the account that the flow's starts are charged to, if any.
func (f *flow) account() *account {
	if f.lane.metered {
		return f.tenant.account
	}
	return nil
}

func (f *flow) paced(c *clock) bool {
	a := f.account()
	return a != nil && a.decidesAt(c) > c.now
}

// firstUnpaced returns the first flow of a lane that need not wait for its quota. Those before it
// leave the lane until they have a token.
func (qs *quotas) firstUnpaced(l *lane, c *clock) *node[flow] {
	for f := l.flows.first(); f != nil && f.paced(c); f = l.flows.first() {
		a := f.account()
		qs.pacings++
		f.turn = f.node.key
		a.flows.add(&f.node, key{major: qs.pacings})
		if a.node.line == nil {
			qs.paced.add(&a.node, key{major: a.decidesAt(c)})
		}
	}
	return l.flows.front()
}

// unpace returns one flow whose wait is over to its lane, with the turn that it had.
func (qs *quotas) unpace(c *clock) *flow {
	for a := qs.paced.due(c.now); a != nil; a = qs.paced.due(c.now) {
		switch f, at := a.flows.first(), a.decidesAt(c); {
		case f == nil:
			a.node.leave()
		case at > c.now:
			qs.paced.add(&a.node, key{major: at})
		default:
			f.lane.flows.add(&f.node, f.turn)
			return f
		}
	}
	return nil
}
