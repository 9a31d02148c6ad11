package node

import (
	"context"
	"encoding/json"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/tarski/tarski/internal/app/access"
	"github.com/tarski/tarski/internal/cluster"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/history"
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

// share has a node write only under its leases, and returns the store through which it does so.
func (n *Node) share(store journal.Shared, options cluster.Options) (_ journal.Store, err error) {
	n.member, err = cluster.New(cluster.Config{Options: options, Store: store, Program: n.program.Digest, Host: &sharing{Node: n}, Logger: n.log})
	if err != nil {
		return nil, err
	}
	n.resident.member = n.member
	return n.member.Fenced(), nil
}

// startShared is the rest of Start for a node among others. Its shards are recovered as it gets them.
func (n *Node) startShared(ctx context.Context) (int, error) {
	var last lastSession
	for taken := false; !taken; {
		stored, err := n.store.Get(ctx, sessionKey)
		if last = (lastSession{}); err != nil {
			return 0, err
		}
		if stored != nil && json.Unmarshal(stored, &last) != nil {
			return 0, journal.Corrupt("the setting %q cannot be read", sessionKey)
		}
		last.Pacing = n.inherited(last)
		next, _ := json.Marshal(lastSession{Number: last.Number + 1, Pacing: last.Pacing}) // it has only text, numbers and a time
		if taken, err = n.member.Store.Swap(ctx, sessionKey, stored, next); err != nil {
			return 0, err
		}
	}
	n.dispatcher.with(func(s *queue.Scheduler) {
		s.Share(func(tenant string) bool { return !n.member.Tenure(tenant).Dispatches() }, n.now())
		s.Resume(last.Pacing, n.now())
	})
	n.begin(last.Number + 1)
	if err := n.member.Execute(ctx, last.Number+1); err != nil {
		return 0, err
	}
	n.loop.Go(n.followControls)
	return last.Number + 1, nil
}

// inherited returns the pacing that a store had when it became shared. Every session passes that on
// as it is, since any of them may be the first to have a shard.
func (n *Node) inherited(last lastSession) *queue.Pacing {
	switch {
	case last.Pacing != nil:
		return last.Pacing
	case last.Number == 0:
		return &queue.Pacing{}
	}
	// It was moved here after a crash.
	return &queue.Pacing{At: n.now(), SinceCrash: new(time.Duration)}
}

// followControls finds the controls that this node was not told of, as when their writer died.
func (n *Node) followControls() {
	for {
		select {
		case <-n.stopping.Done():
			return
		case <-time.After(heartbeat):
			_ = n.loadControls(n.stopping) // the member reports a store that cannot be reached
		}
	}
}

// within is a store that lists only some shards.
type within struct {
	journal.Shared
	shards []int
}

func (w within) Lineages(ctx context.Context, q journal.Query) ([]journal.Summary, error) {
	if len(w.shards) == 0 {
		return nil, nil
	}
	return w.LineagesIn(ctx, q, w.shards)
}

// owned returns a store that lists only this node's lineages.
func (n *Node) owned() journal.Store {
	if n.member == nil {
		return n.store
	}
	return within{n.member.Store, n.member.Owned()}
}

func (s *sharing) lineages(tenures []*cluster.Tenure, q journal.Query) iter.Seq2[journal.Summary, error] {
	w := within{Shared: s.member.Store}
	for _, t := range tenures {
		w.shards = append(w.shards, t.Shard)
	}
	return history.New(w, s.program).Lineages(s.stopping, q)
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
	if err := s.recover(s.lineages(tenures, journal.Query{Only: journal.Active})); err != nil {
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
		if s.activate(s.lineages(behind, journal.Query{})) {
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

// Cluster describes the nodes that share the store.
func (n *Node) Cluster(ctx context.Context) (cluster.Status, error) {
	if err := authoriseStore(ctx, access.Read); err != nil {
		return cluster.Status{}, err
	}
	if n.member == nil {
		return cluster.Status{}, diag.New("cluster.none", "the store is SQLite, which has one node").WithClass(diag.NotFound).
			WithHint("several nodes share a store given as --store postgres://…")
	}
	return n.member.Status(ctx)
}

// Health fails while the node can do nothing because it cannot reach a shared store.
func (n *Node) Health() error {
	if n.member == nil {
		return nil
	}
	return n.member.Check()
}
