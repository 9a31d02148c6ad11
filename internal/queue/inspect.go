package queue

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// Waiting says why one item is not running.
type Waiting struct {
	Queue     string `json:"queue"`
	Effect    string `json:"effect"`
	Lineage   string `json:"lineage"`
	Partition string `json:"partition"`
	// WaitsFor is the item's Stalled reason, or the first that applies of handover, saturated,
	// predecessor, retry, paused, partition, quota, concurrency, rate, share and turn.
	WaitsFor string    `json:"waits_for"`
	Detail   string    `json:"detail,omitempty"`
	Since    time.Time `json:"since,omitzero"`
	// Until is when that wait can end, where time alone ends it.
	Until time.Time `json:"until,omitzero"`
}

// Inspect explains the oldest waiting items of a queue, or of all queues for "". A limit of 0 is
// none. It visits every item, so that dispatch need keep no index for it.
func (s *Scheduler) Inspect(queue string, now time.Time, limit int) []Waiting {
	s.clock.advance(now)
	if limit <= 0 || limit > len(s.entries.all) {
		limit = len(s.entries.all)
	}
	var oldest []*entry
	var cutoff *entry
	for _, e := range s.entries.all {
		if e.running || cutoff != nil && cutoff.age.before(&e.age) || queue != "" && e.Policy.Name != queue {
			continue
		}
		if oldest = append(oldest, e); len(oldest) == 2*limit {
			oldest = keepOldest(oldest, limit)
			cutoff = oldest[limit-1]
		}
	}
	oldest = keepOldest(oldest, limit)
	all := make([]Waiting, len(oldest))
	for i, e := range oldest {
		w := Waiting{Queue: e.Policy.Name, Effect: e.Effect, Lineage: e.Lineage, Partition: e.Partition, Since: e.Since}
		w.WaitsFor, w.Detail, w.Until = e.obstacle(s.stall(e), &s.clock)
		all[i] = w
	}
	return all
}

func keepOldest(entries []*entry, n int) []*entry {
	slices.SortFunc(entries, func(a, b *entry) int {
		return cmp.Or(cmp.Compare(a.Order, b.Order), cmp.Compare(a.Effect, b.Effect))
	})
	return entries[:min(n, len(entries))]
}

// obstacle names what keeps an entry from starting, its own reasons before those it shares.
func (e *entry) obstacle(stall string, c *clock) (word, detail string, until time.Time) {
	f, p, l := e.strand.flow, e.strand.partition, e.lane()
	q := l.queue
	switch {
	case stall != "":
		return stall, "", until
	case e.Saturated || e.door == refused:
		return "saturated", fmt.Sprintf("max_queued is %d", e.Policy.MaxQueued), until
	case e.ahead() != nil:
		return "predecessor", "behind " + e.ahead().Effect, until
	case !e.due(c.latest):
		return "retry", "", e.NotBefore
	case q.control.Paused:
		return "paused", "", until
	case p.running >= l.partitionConcurrency:
		return "partition", fmt.Sprintf("%d in flight in the partition, and its limit is %d", p.running, l.partitionConcurrency), until
	case e.denied:
		return "quota", fmt.Sprintf("tenant %s is over its quota", e.Tenant), until
	case f.paced(c):
		return "quota", fmt.Sprintf("tenant %s is at its quota", e.Tenant), c.wall(f.account().decidesAt(c))
	case !l.hasSlot():
		return "concurrency", fmt.Sprintf("%d in flight, and the limit is %d", q.running, q.control.concurrency(l.concurrency)), until
	case l.bucket.readyAt(c) > c.now:
		return "rate", "the rate is " + q.control.rate(l.rate).String(), c.wall(l.bucket.readyAt(c))
	case q.share.opensAt(l, c) > c.now:
		return "share", "other nodes have the rest of the queue's concurrency or rate", until
	}
	return "turn", "", until
}
