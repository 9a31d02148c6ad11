package node

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/tarski/tarski/internal/app/access"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/history"
	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/record"
)

// A deletion is judged from what is on disk, with no lock held, and lands only if the lineage still
// ends there. So of a deletion and a write that race, one fails whole.

// Deleted is a tombstone as operators are shown it.
type Deleted struct {
	Lineage string `json:"lineage"`
	// Head is the number of records that it had.
	Head  uint64    `json:"head"`
	Time  time.Time `json:"time"`
	Actor string    `json:"actor"`
	// Remains, if set, is why some of its bytes may still be in the store's files.
	Remains *history.Problem `json:"remains,omitempty"`
}

// DeleteLineage removes a lineage that has nothing open, for good, and then its bytes from the store's files.
func (n *Node) DeleteLineage(ctx context.Context, name string, by lineage.Operator) (Deleted, error) {
	return n.deleteLineage(ctx, name, by, false)
}

// DeleteEvenDamaged is DeleteLineage that also takes a lineage whose summary is damaged or lost, whatever it may have open.
func (n *Node) DeleteEvenDamaged(ctx context.Context, name string, by lineage.Operator) (Deleted, error) {
	return n.deleteLineage(ctx, name, by, true)
}

func (n *Node) deleteLineage(ctx context.Context, name string, by lineage.Operator, evenDamaged bool) (Deleted, error) {
	if err := authorise(ctx, access.Operate, name); err != nil {
		return Deleted{}, err
	}
	if lineage.IsSystem(name) || name == Undeliverable {
		return Deleted{}, diag.New("lineage.delete.system", "the lineage %q is the runtime's own, and is never deleted", name).WithClass(diag.Conflict)
	}
	if err := lineage.CheckName(name); err != nil {
		return Deleted{}, err
	}
	actor, wholeStore := actorOf(ctx, by.Actor), authoriseStore(ctx, access.Operate) == nil
	return consult(delegated(ctx), n, name, func(ctx context.Context) (Deleted, error) {
		d, estate, err := n.deleteOne(ctx, name, actor, evenDamaged)
		if err != nil {
			return Deleted{}, err
		}
		return Deleted{Lineage: name, Head: d.Tip.Head, Time: record.Moment(d.Time), Actor: d.Actor, Remains: n.tidyAfter(ctx, estate, wholeStore)}, nil
	})
}

// tidyLimit is how long the deletion of one lineage spends on work that grows with the store.
const tidyLimit = 10 * time.Second

// tidyAfter gives a deleted lineage's space back, or says why not. That may name any lineage or blob, so
// only one who operates the whole store is told the cause.
func (n *Node) tidyAfter(ctx context.Context, estate history.Estate, tellCause bool) *history.Problem {
	ctx, cancel := context.WithTimeout(ctx, tidyLimit)
	defer cancel()
	_, err := n.reclaim(ctx, estate.Chunked)
	if err == nil {
		return nil
	}
	if ctx.Err() != nil || !tellCause {
		err = diag.New("lineage.delete.unreclaimed", "its space has not all been given back yet").WithHint("tarski store prune does the rest")
	}
	return new(history.ProblemOf("", err))
}

func (n *Node) deleteOne(ctx context.Context, name, actor string, evenDamaged bool) (d journal.Deletion, estate history.Estate, err error) {
	for range 3 {
		s, err := n.history.Existing(ctx, name)
		if journal.IsDeleted(err) { // an earlier try may have stopped short of the tenant's state
			_, unfinished := atOwner(ctx, n, name, deleteRequest{Earlier: name})
			return d, estate, cmp.Or(unfinished, err)
		}
		if diag.Code(err) == "store.corrupt" {
			if evenDamaged {
				return n.deleteDamaged(ctx, name, actor)
			}
			err = diag.From(err).WithHint("it may have open effects; to give those up too: tarski lineage delete --damaged %s", name)
		}
		if err != nil {
			return d, estate, err
		}
		if s.Status.Open > 0 {
			return d, estate, n.whyOpen(name, s.Status.Open)
		}
		// A damaged log is one of the reasons to delete a lineage.
		if estate, err = n.history.Estate(ctx, s); diag.Code(err) == "store.corrupt" {
			estate.Chunked, err = true, nil
		}
		if err = cmp.Or(err, n.checkParent(ctx, name, estate.Parent)); err != nil {
			return d, estate, err
		}
		d = n.deletion(s, estate, actor)
		if done, err := atOwner(ctx, n, name, deleteRequest{Deletions: []journal.Deletion{d}}); err != nil || len(done) > 0 {
			return d, estate, err
		}
	}
	return d, estate, diag.New("lineage.delete.busy", "the lineage %q is being written to", name).WithClass(diag.Conflict).
		WithHint("stop what writes to it, and try again")
}

// deleteDamaged knows of no log, and so of no key but the snapshot's.
func (n *Node) deleteDamaged(ctx context.Context, name, actor string) (d journal.Deletion, estate history.Estate, err error) {
	s := journal.Summary{Name: name}
	if estate, err = n.history.Estate(ctx, s); err != nil {
		return d, estate, err
	}
	d, estate.Chunked = n.deletion(s, estate, actor), true
	done, err := atOwner(ctx, n, name, deleteRequest{Deletions: []journal.Deletion{d}, Damaged: true})
	if err == nil && len(done) == 0 {
		err = journal.Corrupt("lineage %q: the node that owns it cannot delete a damaged lineage", name).WithHint("upgrade every node, and try again")
	}
	return d, estate, err
}

func (n *Node) deletion(s journal.Summary, estate history.Estate, actor string) journal.Deletion {
	actor = cmp.Or(strings.ReplaceAll(clipped(actor), "\x00", ""), access.Local.Name)
	return journal.Deletion{Tombstone: journal.Tombstone{Lineage: s.Name, Time: n.now().UnixMilli(), Actor: actor}, Tip: s.Tip, Prefixes: estate.Prefixes}
}

// whyOpen returns the refusal for a lineage that has work, with the first thing to do about it.
func (n *Node) whyOpen(name string, open int) error {
	refusal := diag.New("lineage.delete.open", "the lineage %q has open effects: %d", name, open).
		WithHint("let them end, or cancel them: tarski effects cancel --all --lineage %s", name)
	_ = n.read(name, func(h *handle) error { // the refusal stands even if the lineage cannot be read
		if run := h.state.Run(); run != nil && run.Finished.Head == 0 {
			refusal = diag.New("lineage.delete.running", "the run %q has not finished", name).
				WithHint("let it finish, or cancel it: tarski workflows cancel %s", name)
		}
		for e := range h.state.Effects(lineage.Filter{State: record.Parked.String()}, h.isRunning) {
			refusal = diag.New("lineage.delete.parked", "the lineage %q is the only record of %s, a write that may have happened", name, e.ID).
				WithHint("settle it first: tarski reconcile inspect --lineage %s", name)
			break
		}
		return nil
	})
	return refusal.WithClass(diag.Conflict)
}

// checkParent fails if the effect that started a run has yet to get its result.
func (n *Node) checkParent(ctx context.Context, name string, parent *record.Parent) error {
	if parent == nil {
		return nil
	}
	s, err := n.store.Lineage(ctx, parent.Lineage)
	if err == nil && s.Status.Open > 0 {
		err = n.read(parent.Lineage, func(h *handle) error {
			if !h.state.IsOpen(parent.Effect) {
				return nil
			}
			return diag.New("lineage.delete.awaited", "the lineage %q still needs the result of the run %q", parent.Lineage, name).WithClass(diag.Conflict).
				WithHint("let %s end, or settle it: tarski effects inspect %s", parent.Effect, parent.Effect)
		})
	}
	if journal.IsDeleted(err) {
		return nil
	}
	return err
}

// deleteRequest is for lineages of one shard. Its answer names those that had not been written to meanwhile.
type deleteRequest struct {
	Deletions []journal.Deletion
	// Damaged says that there is one, and that it cannot be looked up.
	Damaged bool
	// Earlier, in their place, names one that has been deleted already.
	Earlier string
}

func (deleteRequest) kind() kind { return kind{name: "delete"} }

func (r deleteRequest) run(ctx context.Context, n *Node) (done []string, err error) {
	name := r.Earlier
	if name == "" {
		if len(r.Deletions) == 0 {
			return nil, nil
		}
		name = r.Deletions[0].Lineage
	}
	tenure := n.tenureOf(name)
	if err := tenure.Enter(); err != nil {
		return nil, err
	}
	defer tenure.Leave()
	// Once it has begun, what follows the deletion must not be left out.
	ctx = context.WithoutCancel(ctx)
	if r.Earlier != "" {
		return nil, n.clearState(ctx, []string{r.Earlier})
	}
	deletions := slices.Clone(r.Deletions)
	if store, checks := n.store.(journal.Checker); !r.Damaged || !checks {
		deletions, err = n.deleteUnmoved(ctx, deletions)
	} else if err := store.DeleteDamaged(ctx, deletions[0]); err != nil {
		return nil, err
	}
	for _, d := range deletions {
		if done = append(done, d.Lineage); n.resident.forgetDeleted(d.Lineage) {
			h := n.resident.hold(d.Lineage)
			h.mu.Lock()
			n.bury(h, &journal.DeletedError{Tombstone: d.Tombstone})
			h.mu.Unlock()
			n.resident.release(h)
		}
	}
	return done, cmp.Or(err, n.clearState(ctx, done))
}

// deleteUnmoved leaves out the lineages that are in conflict, and returns the rest.
func (n *Node) deleteUnmoved(ctx context.Context, deletions []journal.Deletion) ([]journal.Deletion, error) {
	for len(deletions) > 0 {
		err := n.fenced.Delete(ctx, deletions)
		lost, conflict := errors.AsType[*journal.ConflictError](err)
		switch {
		case err == nil:
			return deletions, nil
		case !conflict:
			return nil, err
		}
		deletions = slices.DeleteFunc(deletions, func(d journal.Deletion) bool { return slices.Contains(lost.Lineages, d.Lineage) })
	}
	return nil, nil
}

// bury lets go of all that is in memory of a locked lineage, and has every use of it fail with cause.
func (n *Node) bury(h *handle, cause error) {
	if h.state != nil {
		// A write that lost the race may have admitted some.
		if work := h.withdrawals(); len(work) > 0 {
			n.dispatch(n.schedule(h, work, nil))
		}
		h.dropInstance()
		h.unsettleSubscribers()
		h.state = lineage.New(n.program, h.name)
		n.census.loaded(h)
	}
	h.deleted = cause
	h.head.Store(0)
}

// overtaken returns the error for a commit that failed, which is another if a deletion came first.
func (n *Node) overtaken(h *handle, cause error) error {
	if !errors.As(cause, new(*journal.ConflictError)) {
		return cause
	}
	err := journal.Overtaken(context.Background(), n.store, h.name, cause)
	if journal.IsDeleted(err) {
		h.mu.Lock()
		defer h.mu.Unlock()
		n.bury(h, err)
	}
	return err
}

// clearState removes the saved state of tenants that have ended with these deletions: those whose
// own name is deleted, and that have no lineage left.
func (n *Node) clearState(ctx context.Context, deleted []string) error {
	if saved, err := n.state.Any(ctx); err != nil || !saved {
		return err
	}
	seen := map[string]bool{}
	for _, name := range deleted {
		tenant := lineage.Tenant(name)
		if seen[tenant] {
			continue
		}
		seen[tenant] = true
		err := n.state.Drop(ctx, tenant, func() (bool, error) {
			if _, err := n.store.Lineage(ctx, tenant); !journal.IsDeleted(err) {
				return false, err
			}
			left, err := n.store.Lineages(ctx, journal.Query{Prefix: tenant + ":", Limit: 1})
			return len(left) == 0, err
		})
		if err != nil {
			return err
		}
	}
	return nil
}
