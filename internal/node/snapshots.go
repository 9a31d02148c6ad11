package node

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tarski/tarski/internal/app/access"
	"github.com/tarski/tarski/internal/history"
	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/lineage"
)

// A snapshot pays once the records after the last are many, and a fair part of the log. While the
// node runs, snapshots are taken one at a time, and each is followed by a rest that keeps them to a
// small share of the time.
const (
	snapshotGrowth = 32
	firstRest      = 30 * time.Second
	restRatio      = 100
)

// snapshots is the lineages that are due one. They stay in memory until they have had it.
type snapshots struct {
	mu  sync.Mutex
	due []*handle
	// hurry is closed when the node closes, which ends every rest.
	hurry   chan struct{}
	working bool
	worker  sync.WaitGroup
}

// snapshotState is a handle's part in that.
type snapshotState struct {
	// saved is the head of its last snapshot, or of the last try.
	saved  atomic.Uint64
	listed atomic.Bool
}

// considerSnapshot is called after a write, so looking never causes one.
func (n *Node) considerSnapshot(h *handle) {
	head := h.head.Load()
	if head < h.snapshot.saved.Load()+max(history.ShortLog, head/snapshotGrowth) || lineage.IsSystem(h.name) || !h.snapshot.listed.CompareAndSwap(false, true) {
		return
	}
	n.resident.retain(h)
	s := &n.resident.snapshots
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.due = append(s.due, h); !s.working {
		s.working = true
		s.worker.Go(n.takeSnapshots)
	}
}

func (n *Node) takeSnapshots() {
	s := &n.resident.snapshots
	for rest := firstRest; ; {
		select {
		case <-time.After(rest):
		case <-s.hurry:
		}
		h := s.next()
		if h == nil {
			return
		}
		began := time.Now()
		if err := n.takeSnapshot(h); err != nil && !journal.IsDeleted(err) {
			n.log.Warn("a snapshot was not stored; the lineage will be read from its log", "lineage", h.name, "error", err)
		}
		n.resident.release(h)
		rest = restRatio * time.Since(began)
	}
}

// next returns the lineage that has waited longest, or nil, which ends the worker.
func (s *snapshots) next() (h *handle) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.working = len(s.due) > 0; s.working {
		h, s.due[0], s.due = s.due[0], nil, s.due[1:]
	}
	return h
}

// finish takes those that are due. Nothing is being written by then.
func (s *snapshots) finish() {
	close(s.hurry)
	s.worker.Wait()
}

func (n *Node) takeSnapshot(h *handle) error {
	ctx := context.Background()
	snapshot, s, err := n.capture(ctx, h)
	if err != nil || s.Tip.Head == 0 {
		return err
	}
	return n.history.Keep(ctx, s, snapshot)
}

// capture keeps the lock until the state is on disk, so that a frame ends at its head.
func (n *Node) capture(ctx context.Context, h *handle) (snapshot history.Snapshot, s journal.Summary, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	defer h.snapshot.listed.Store(false)
	if h.state == nil || h.deleted != nil {
		return snapshot, s, nil
	}
	h.snapshot.saved.Store(h.state.Head())
	snapshot = history.Capture(h.state)
	if err = h.log.Latest().Wait(); err == nil {
		s, err = n.store.Lineage(ctx, h.name)
	}
	return snapshot, s, err
}

// DropSnapshots removes the snapshot of one lineage, or of all for "", and returns how many there were.
func (n *Node) DropSnapshots(ctx context.Context, name string) (int, error) {
	if err := Caller(ctx).Check(access.Need{Verb: access.Operate, Lineage: name, Store: name == ""}); err != nil {
		return 0, err
	}
	if name != "" {
		if err := lineage.CheckName(name); err != nil {
			return 0, err
		}
	}
	if err := n.enter(ctx); err != nil {
		return 0, err
	}
	defer n.leave()
	return n.history.DropSnapshots(ctx, name)
}
