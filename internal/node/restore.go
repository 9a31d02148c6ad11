package node

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tarski/tarski/internal/app/access"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/history"
	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/record"
)

// restoring is what a node knows of its store's latest restore. Every turn tells its lineage, so
// safety needs no sweep. A sweep makes it show, and must be complete before the restore ends.
type restoring struct {
	latest atomic.Pointer[lineage.Restore]
	// reading keeps an older reading from replacing a newer one.
	reading sync.Mutex
}

// Restoration describes a store's latest restore. It is zero if there has been none.
type Restoration struct {
	// Pending is true until an operator ends it. New admissions are blocked meanwhile.
	Pending bool `json:"pending"`
	// Taken is when the lost time began.
	Taken time.Time       `json:"taken,omitzero"`
	Ended *lineage.Ending `json:"ended,omitempty"`
	// Parked and Blocked count the effects that have the code store.restored.
	Parked  int `json:"parked"`
	Blocked int `json:"blocked"`
}

// RestorePending reports whether the store was restored from a backup, and no operator has ended that.
func (n *Node) RestorePending() bool { return n.restoring.latest.Load().Pending() }

func (h *handle) restoreID() string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.state.RestoreID()
}

func (n *Node) loadRestore(ctx context.Context) error {
	n.restoring.reading.Lock()
	defer n.restoring.reading.Unlock()
	r, err := history.LastRestore(ctx, n.store)
	if err == nil {
		n.restoring.latest.Store(r)
	}
	return err
}

// amendRestore stores a change to a pending restore. Of two nodes that try at once, one does.
func (n *Node) amendRestore(ctx context.Context, change func(*lineage.Restore)) error {
	err := amend(ctx, n, history.RestoreKey, func(r *lineage.Restore) bool {
		pending := r.ID != "" && r.Pending()
		if pending {
			change(r)
		}
		return pending
	})
	return cmp.Or(err, n.loadRestore(ctx))
}

// sweepRestore has every open lineage record a pending restore, unless that has been done.
func (n *Node) sweepRestore(ctx context.Context) error {
	if r := n.restoring.latest.Load(); !r.Pending() || r.Swept {
		return nil
	}
	if err := n.heedAll(ctx, journal.Open, nil); err != nil {
		return err
	}
	return n.amendRestore(ctx, func(r *lineage.Restore) { r.Swept = true })
}

func (n *Node) heedAll(ctx context.Context, only journal.Filter, test func(journal.Summary) bool) error {
	return n.visit(n.history.Lineages(ctx, journal.Query{Only: only}), test, func(name string) error {
		_, err := atOwner(ctx, n, name, heedRequest{name})
		n.checkLoads(name, err)
		return err
	})
}

type heedRequest struct{ Lineage string }

func (heedRequest) kind() kind { return kind{"heed", true} }

func (r heedRequest) run(ctx context.Context, n *Node) (struct{}, error) {
	return struct{}{}, n.writeFor(ctx, r.Lineage, func(t *turn) error {
		t.state.CatchUp(n.now())
		return nil
	})
}

type rereadRequest struct{}

func (rereadRequest) kind() kind { return kind{"reread-restore", true} }

func (rereadRequest) run(ctx context.Context, n *Node) (struct{}, error) {
	return struct{}{}, n.loadRestore(ctx)
}

// Restoration describes the latest restore, and counts what it has left for an operator.
func (n *Node) Restoration(ctx context.Context) (out Restoration, err error) {
	if err := n.enterTo(ctx, access.Read, ""); err != nil {
		return out, err
	}
	defer n.leave()
	r := n.restoring.latest.Load()
	if r == nil {
		return out, nil
	}
	out = Restoration{Pending: r.Pending(), Taken: record.Moment(r.From), Ended: r.Ended}
	_, err = n.readEach(ctx, scope{among: journal.Query{Only: journal.Attention}}, func(h *handle) bool {
		for e := range h.state.Effects(lineage.Filter{State: "open", Code: lineage.CodeRestored}, h.isRunning) {
			if e.State == record.Parked.String() {
				out.Parked++
			} else {
				out.Blocked++
			}
		}
		return true
	})
	return out, err
}

// EndRestore has new admissions go out again, and releases the blocked ones that are safe to repeat.
func (n *Node) EndRestore(ctx context.Context, by lineage.Operator) (Restoration, error) {
	if err := n.enterStore(ctx, access.Operate); err != nil {
		return Restoration{}, err
	}
	defer n.leave()
	by.Actor, ctx = actorOf(ctx, by.Actor), delegated(ctx)
	if !n.RestorePending() {
		return Restoration{}, diag.New("restore.not_pending", "the store has no restore to end").WithClass(diag.Conflict)
	}
	end := func(r *lineage.Restore) {
		r.Ended = &lineage.Ending{Actor: by.Actor, Reason: by.Reason, At: n.now().UTC().Truncate(time.Millisecond)}
	}
	for _, step := range []func(context.Context) error{
		n.catchUp,
		n.noteRestore,
		func(ctx context.Context) error { return n.amendRestore(ctx, end) },
		func(ctx context.Context) error { _, err := everywhere(ctx, n, rereadRequest{}); return err },
		n.noteRestore,
		func(ctx context.Context) error { return n.heedAll(ctx, journal.Attention, nil) },
	} {
		if err := step(ctx); err != nil {
			return Restoration{}, err
		}
	}
	return n.Restoration(ctx)
}

// noteRestore records the restore, or its end, in the system lineage.
func (n *Node) noteRestore(ctx context.Context) error {
	if err := n.history.Save(ctx, n.system); err != nil {
		return err
	}
	_, err := atOwner(ctx, n, lineage.System, heedRequest{lineage.System})
	return err
}

// catchUp has all that is open, held or overdue learn of the restore while admissions are still blocked.
func (n *Node) catchUp(ctx context.Context) error {
	now := n.now().Round(0)
	due := func(s journal.Summary) bool {
		return s.Status.Open > 0 || s.Status.Attention || s.Status.Wake != 0 && s.Status.Wake <= now.UnixMilli()
	}
	if err := n.heedAll(ctx, journal.All, due); err != nil {
		return err
	}
	for _, s := range n.program.Schedules {
		c := &calendar{Schedule: s}
		var stored progress
		err := n.get(ctx, c.key(), &stored)
		if c.opened, c.through = stored.Through, stored.Through; err == nil && stored.Calendar == s.Calendar {
			if err = n.openTicks(c, now); err == nil {
				err = n.appendTicks(c, now)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}
