package node

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tarski/tarski/internal/app/access"
	"github.com/tarski/tarski/internal/history"
	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/lineage"
)

const (
	// pruneBatch is the most lineages that one transaction deletes, which a commit may wait for.
	pruneBatch = 256
	// prunePage is the most that are looked at together. In a cluster a transaction is for one shard, and
	// this gives each of them several.
	prunePage = 16 * journal.Shards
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
		if n.program.Retention == nil {
			return Pruned{Lineages: []string{}}, nil
		}
		page, err := n.store.Lineages(ctx, journal.Query{After: cursor, Limit: prunePage})
		if err != nil {
			return Pruned{}, err
		}
		var next string
		if len(page) == prunePage {
			next = page[prunePage-1].Name
		}
		before := n.steadyNow().Add(-n.program.Retention.Finished).UnixMilli()
		page = slices.DeleteFunc(page, func(s journal.Summary) bool { return !s.Status.AtRest() || s.Status.Time >= before })
		pruned, err := n.prune(ctx, page, dryRun, actor)
		slices.Sort(pruned.Lineages)
		pruned.Cursor = next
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
func (n *Node) prune(ctx context.Context, old []journal.Summary, dryRun bool, actor string) (Pruned, error) {
	estates, goes, problems := make([]history.Estate, len(old)), make([]bool, len(old)), make([]error, len(old))
	var readers errgroup.Group
	for worker := range pruneWorkers {
		readers.Go(func() error {
			for i := worker * len(old) / pruneWorkers; i < (worker+1)*len(old)/pruneWorkers; i++ {
				if estates[i], goes[i], problems[i] = n.expires(ctx, old[i]); problems[i] != nil && (passing(problems[i]) || ctx.Err() != nil) {
					return problems[i]
				}
			}
			return nil
		})
	}
	pruned := Pruned{Lineages: []string{}}
	if err := readers.Wait(); err != nil {
		return pruned, err
	}
	byShard := map[int][]journal.Deletion{}
	for i, s := range old {
		switch shard := n.shardOf(s.Name); {
		case goes[i] && dryRun:
			pruned.Lineages = append(pruned.Lineages, s.Name)
		case goes[i]:
			byShard[shard], pruned.chunked = append(byShard[shard], n.deletion(s, estates[i], actor)), pruned.chunked || estates[i].Chunked
		case problems[i] != nil && !journal.IsDeleted(problems[i]):
			pruned.Kept = append(pruned.Kept, history.ProblemOf(s.Name, problems[i]))
		}
	}
	done, err := n.deleteAll(ctx, byShard)
	pruned.Lineages = append(pruned.Lineages, done...)
	return pruned, err
}

// deleteAll sends each shard one batch at a time, so that a commit never queues behind several.
func (n *Node) deleteAll(ctx context.Context, byShard map[int][]journal.Deletion) (all []string, err error) {
	var mu sync.Mutex
	var shards errgroup.Group
	shards.SetLimit(pruneWorkers)
	for _, deletions := range byShard {
		shards.Go(func() error {
			for batch := range slices.Chunk(deletions, pruneBatch) {
				done, err := atOwner(ctx, n, batch[0].Lineage, deleteRequest{Deletions: batch})
				mu.Lock()
				all = append(all, done...)
				mu.Unlock()
				if err = cmp.Or(err, ctx.Err()); err != nil {
					return err
				}
			}
			return nil
		})
	}
	err = shards.Wait()
	return all, err
}

// expires reports whether retention takes a lineage that is at rest and old enough.
func (n *Node) expires(ctx context.Context, s journal.Summary) (estate history.Estate, goes bool, err error) {
	policy := n.program.Retention
	if lineage.IsSystem(s.Name) || s.Name == Undeliverable || policy.Spares(s.Name) {
		return estate, false, nil
	}
	read, named := n.history.EstateOfRun, policy.Names(s.Name)
	if named {
		read = n.history.Estate
	}
	if estate, err = read(ctx, s); err != nil || !named && !estate.Run {
		return estate, false, err
	}
	err = n.checkParent(ctx, s.Name, estate.Parent)
	return estate, err == nil, err
}
