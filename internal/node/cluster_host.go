package node

import (
	"context"
	"maps"
	"slices"

	"github.com/tarski/tarski/internal/cluster"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/queue"
)

// sharing is a node on a store that others have open too. It is the cluster.Host: it takes up the
// work of shards as they come, and forgets them as they go.
type sharing struct {
	*Node
	// queues are all that may have items, so that the node has its share of each beforehand.
	queues map[string]*effect.QueuePolicy
}

func (s *sharing) Adopt(tenures []*cluster.Tenure) error {
	s.dispatcher.with(func(scheduler *queue.Scheduler) {
		for _, t := range tenures {
			if t.Legacy == nil {
				scheduler.Resume(nil, s.now())
			} else {
				scheduler.Resume(&t.Legacy.Pacing, s.now())
				t.Swept.Store(t.Legacy.Program == s.program.Digest)
			}
		}
	})
	if err := s.enter(s.stopping); err != nil {
		return err
	}
	defer s.leave()
	if err := s.loadControls(s.stopping); err != nil {
		return err
	}
	if err := s.recover(s.lineagesIn(tenures, journal.Query{Only: journal.Active})); err != nil {
		return err
	}
	// Whoever has the system lineage turns every schedule, and sends each tick to its lineage's owner.
	if keeper := s.member.Tenure(lineage.System); slices.Contains(tenures, keeper) {
		if err := s.loadCalendars(s.stopping, keeper); err != nil {
			return err
		}
	}
	s.alarm(1)
	behind := slices.DeleteFunc(slices.Clone(tenures), func(t *cluster.Tenure) bool { return t.Swept.Load() })
	s.spawn(func() {
		if s.activate(s.lineagesIn(behind, journal.Query{})) {
			for _, t := range behind {
				t.Swept.Store(!t.Ended())
			}
		}
	})
	return nil
}

// reserve keeps the slots of attempts that their last node may still have open.
func (n *Node) reserve(abandoned []lineage.Abandoned) {
	for _, a := range abandoned {
		timeout := a.Queue.Lease
		if r := n.program.HTTP[a.Request.Resource]; r != nil {
			timeout = r.Timeout()
		} else if r := n.program.MCP[a.Request.Resource]; r != nil {
			timeout = r.Timeout
		} else if a.Request.Local {
			continue
		}
		n.member.Reserve(cluster.Stray{Effect: a.Effect, Queue: a.Queue.Name, Session: a.Session, Left: timeout - max(n.now().Sub(a.Started), 0)})
	}
}

func (s *sharing) Reconsider() {
	s.dispatcher.with(func(scheduler *queue.Scheduler) { scheduler.Reconsider(s.now()) })
	s.dispatcher.kick()
}

func (s *sharing) Drop(tenures []*cluster.Tenure) []cluster.Legacy {
	var pacing queue.Pacing
	s.dispatcher.with(func(scheduler *queue.Scheduler) {
		scheduler.RemoveTenants(func(tenant string) bool { return s.member.Tenure(tenant).Ended() })
		pacing = scheduler.Pacing(s.now())
	})
	s.resident.evict(func(h *handle) bool { return h.tenure.Ended() })
	byShard := map[int][]queue.Debt{}
	for _, debt := range pacing.Tenants {
		byShard[journal.ShardOf(debt.Name)] = append(byShard[journal.ShardOf(debt.Name)], debt)
	}
	legacies := make([]cluster.Legacy, len(tenures))
	for i, t := range tenures {
		legacies[i].Pacing, legacies[i].Pacing.Tenants = pacing, byShard[t.Shard]
		if pacing.Queues = nil; t.Swept.Load() { // one shard is enough to carry the queues' debts
			legacies[i].Program = s.program.Digest
		}
	}
	return legacies
}

func (s *sharing) Uses() (uses map[string]queue.Use) {
	if s.queues == nil {
		s.queues = maps.Clone(s.catalog.queues)
		for _, t := range s.catalog.targets {
			if t.Queue != nil && s.queues[t.Queue.Name] == nil {
				s.queues[t.Queue.Name] = t.Queue
			}
		}
	}
	s.dispatcher.with(func(scheduler *queue.Scheduler) { uses = scheduler.Uses(s.queues, s.now()) })
	return uses
}

func (s *sharing) Allow(shares map[string]queue.Share) {
	s.dispatcher.with(func(scheduler *queue.Scheduler) {
		for name, share := range shares {
			scheduler.SetShare(name, share, s.now())
		}
	})
	s.dispatcher.kick()
}

func (s *sharing) Contact(reached bool) {
	s.dispatcher.with(func(*queue.Scheduler) {
		s.dispatcher.enabled = reached && s.session != 0 && !s.dispatcher.quiescing && s.stopping.Err() == nil
	})
	s.dispatcher.kick()
}

func (s *sharing) Answer(ctx context.Context, call cluster.Incoming) error {
	if answer := answers()[call.Operation]; answer != nil {
		return answer(ctx, s.Node, call)
	}
	unknown := diag.New("cluster.release.differs", "the node that owns this runs a release with no %q", call.Operation).WithClass(diag.Unavailable)
	return call.Send(struct{ Fault *fault }{faultOf(unknown)})
}
