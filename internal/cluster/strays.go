package cluster

import (
	"slices"
	"sync"
	"time"
)

// An expelled member's requests may still be open at their providers. Its last stake cannot say how
// many, but the logs of its shards can: whoever takes one over counts the attempts that were in flight
// there, and all leave those slots free. Until every shard has been read, nobody takes more slots.

// Stray is an attempt whose node lost its shard while it ran.
type Stray struct {
	Effect, Queue string
	Session       int
	// Left is the time until it times out.
	Left time.Duration
}

type strays struct {
	mu  sync.Mutex
	all map[string]stray
}

type stray struct {
	Stray
	over time.Time
}

// Reserve keeps a stray's slot from every node until it must have timed out, or its node is back
// and counts it itself. A lease is allowed for its way to the wire, and for clocks that differ.
func (m *Member) Reserve(s Stray) {
	m.strays.mu.Lock()
	defer m.strays.mu.Unlock()
	m.strays.all[s.Effect] = stray{s, time.Now().Add(s.Left + m.Lease)}
}

// count returns how many slots are still reserved in each queue.
func (s *strays) count(v *view, now time.Time) map[string]int {
	s.mu.Lock()
	defer s.mu.Unlock()
	counts := map[string]int{}
	for effect, one := range s.all {
		if now.After(one.over) || slices.ContainsFunc(v.members, func(p *member) bool { return p.Session == one.Session }) {
			delete(s.all, effect)
		} else {
			counts[one.Queue]++
		}
	}
	return counts
}

// recovered is what a member's note says of the shards whose strays it has counted.
func (m *Member) recovered() (epochs int64) {
	for _, t := range m.held() {
		if t.recovered.Load() && !t.lost {
			epochs += t.Epoch
		}
	}
	return epochs
}

// slots returns how many of a queue's slots no stray has.
func (v *view) slots(name string, concurrency int) int {
	for _, p := range v.members {
		concurrency -= p.Strays[name]
	}
	return max(concurrency, 0)
}
