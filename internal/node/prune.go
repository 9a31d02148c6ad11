package node

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tarski/tarski/internal/app/access"
	"github.com/tarski/tarski/internal/capability/blob"
	"github.com/tarski/tarski/internal/capability/state"
	"github.com/tarski/tarski/internal/chunk"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/history"
	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/lineage"
)

const (
	// pruneBatch is the most lineages that one transaction deletes, which a commit may wait for.
	pruneBatch = 256
	// prunePage is the most that one call of Prune looks at.
	prunePage = 8 * pruneBatch
	// pruneWorkers bounds the logs that are read at once, and the shards that are written.
	pruneWorkers = 4
	// retentionActor is in the tombstones of a sweep.
	retentionActor = "retention"
)

// Pruned is what retention took, or would take, of some lineages.
type Pruned struct {
	Lineages []string `json:"lineages"`
	// Kept has those that are old enough and cannot go.
	Kept []history.Problem `json:"kept,omitempty"`
	// Cursor asks for the next page, and is empty after the last.
	Cursor string `json:"cursor"`

	chunked bool
}

// Prune applies the app's retention to a page of lineages in order of name, or with dryRun only says what it would.
func (n *Node) Prune(ctx context.Context, cursor string, dryRun bool, by lineage.Operator) (Pruned, error) {
	if err := authoriseStore(ctx, access.Operate); err != nil {
		return Pruned{}, err
	}
	actor := actorOf(ctx, by.Actor)
	return consult(delegated(ctx), n, "", func(ctx context.Context) (Pruned, error) {
		pruned := Pruned{Lineages: []string{}}
		if n.program.Retention == nil {
			return pruned, nil
		}
		page, err := n.store.Lineages(ctx, journal.Query{After: cursor, Limit: prunePage})
		if len(page) == prunePage {
			pruned.Cursor = page[prunePage-1].Name
		}
		before := n.steadyNow().Add(-n.program.Retention.Finished).UnixMilli()
		page = slices.DeleteFunc(page, func(s journal.Summary) bool { return !s.Status.AtRest() || s.Status.Time >= before })
		for batch := range slices.Chunk(page, pruneBatch) {
			if err == nil {
				err = n.prune(ctx, batch, dryRun, actor, &pruned)
			}
		}
		slices.Sort(pruned.Lineages)
		return pruned, err
	})
}

// steadyNow is the time, but no later than the clock that cannot be set makes it. A wall clock that
// jumps ahead must not make every lineage old.
func (n *Node) steadyNow() time.Time {
	now := n.now()
	return earliest(now.Round(0), n.sweeps.opened.Round(0).Add(now.Sub(n.sweeps.opened)))
}

// prune deletes those that retention takes of some lineages that are at rest and old enough.
func (n *Node) prune(ctx context.Context, old []journal.Summary, dryRun bool, actor string, into *Pruned) error {
	var mu sync.Mutex
	byShard := map[int][]journal.Deletion{}
	var group errgroup.Group
	group.SetLimit(pruneWorkers)
	for part := range slices.Chunk(old, pruneBatch/pruneWorkers) {
		group.Go(func() error {
			for _, s := range part {
				estate, goes, err := n.expires(ctx, s)
				if err != nil && (passing(err) || ctx.Err() != nil) {
					return err
				}
				mu.Lock()
				if shard := n.shardOf(s.Name); goes {
					byShard[shard], into.chunked = append(byShard[shard], n.deletion(s, estate, actor)), into.chunked || estate.Chunked
				} else if err != nil && !journal.IsDeleted(err) {
					into.Kept = append(into.Kept, history.ProblemOf(s.Name, err))
				}
				mu.Unlock()
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for _, deletions := range byShard {
		group.Go(func() (err error) {
			var done []string
			if dryRun {
				for _, d := range deletions {
					done = append(done, d.Lineage)
				}
			} else {
				done, err = atOwner(ctx, n, deletions[0].Lineage, deleteRequest{Deletions: deletions})
			}
			mu.Lock()
			defer mu.Unlock()
			into.Lineages = append(into.Lineages, done...)
			return err
		})
	}
	return group.Wait()
}

// shardOf puts every lineage in one shard if the node has its store to itself.
func (n *Node) shardOf(name string) int {
	if n.member == nil {
		return 0
	}
	return journal.ShardOf(name)
}

// expires reports whether retention takes a lineage that is at rest and old enough.
func (n *Node) expires(ctx context.Context, s journal.Summary) (estate history.Estate, goes bool, err error) {
	policy := n.program.Retention
	if lineage.IsSystem(s.Name) || s.Name == Undeliverable || policy.Spares(s.Name) {
		return estate, false, nil
	}
	named := policy.Names(s.Name)
	if !named && s.Tip.Head >= history.ShortLog { // its snapshot tells sooner than its log that it is no run
		err := n.read(s.Name, func(h *handle) error {
			goes = h.state.Run() != nil
			return nil
		})
		if err != nil || !goes {
			return estate, false, err
		}
	}
	if estate, err = n.history.Estate(ctx, s, state.KeyOf); err != nil || !named && !estate.Run {
		return estate, false, err
	}
	err = n.checkParent(ctx, s.Name, estate.Parent)
	return estate, err == nil, err
}

// Reclaimed counts the chunks that nothing referred to.
type Reclaimed struct {
	Chunks int `json:"chunks"`
}

// Reclaim removes the chunks that nothing refers to, for which it reads every log, and gives the space back.
func (n *Node) Reclaim(ctx context.Context) (Reclaimed, error) {
	if err := authoriseStore(ctx, access.Operate); err != nil {
		return Reclaimed{}, err
	}
	return consult(ctx, n, "", func(ctx context.Context) (Reclaimed, error) { return n.reclaim(ctx, true) })
}

func (n *Node) reclaim(ctx context.Context, collect bool) (r Reclaimed, err error) {
	if collect {
		r.Chunks, err = chunk.Collect(ctx, n.store, time.Now(), n.history.LargeRecords(ctx))
	}
	if err != nil && diag.Code(err) == "store.corrupt" {
		err = diag.From(err).WithHint("no chunk is collected while a lineage or a blob cannot be read: restore it, or delete it")
	}
	return r, cmp.Or(err, n.store.Reclaim(ctx))
}

// DeleteBlob removes a blob, whatever still has its ref, and then reclaims.
func (n *Node) DeleteBlob(ctx context.Context, ref blob.Ref) (Reclaimed, error) {
	if err := authoriseStore(ctx, access.Operate); err != nil {
		return Reclaimed{}, err
	}
	return consult(ctx, n, "", func(ctx context.Context) (Reclaimed, error) {
		if err := chunk.NewBlobs(n.store).Delete(ctx, ref); err != nil {
			return Reclaimed{}, err
		}
		return n.reclaim(ctx, true)
	})
}
