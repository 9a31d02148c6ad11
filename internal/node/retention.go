package node

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/queue"
	"github.com/tarski/tarski/internal/record"
)

const (
	sweepKey = "retention"
	// sweepRest is the least time between two sweeps, and tidyRest between two that give space back.
	sweepRest = time.Second
	tidyRest  = time.Minute
	// tidyRatio keeps those, which read the whole store, to a small share of the time.
	tidyRatio = 20
)

// sweeps applies retention as lineages come of age. Whoever has the system lineage does it for all.
type sweeps struct {
	// opened has the monotonic clock's reading of when the node opened.
	opened time.Time

	// Guarded by the dispatcher's lock. last is when next was set.
	last, next time.Time
	running    bool

	// Only the running sweep uses this.
	tidyAt time.Time
}

// swept is stored under sweepKey.
type swept struct {
	// Policy is the retention under which Cursor got where it is, from the oldest lineage at Began.
	Policy string `json:"policy"`
	Cursor string `json:"cursor"`
	Began  int64  `json:"began"`
	// Unreclaimed and Uncollected say what deletions have left to do.
	Unreclaimed bool `json:"unreclaimed"`
	Uncollected bool `json:"uncollected"`
}

// sweepIfDue asks nothing of the store until a lineage may have come of age.
func (n *Node) sweepIfDue() {
	if n.program.Retention == nil || n.RestorePending() || !n.tenureOf(lineage.System).Dispatches() {
		return
	}
	s := &n.sweeps
	n.dispatcher.with(func(*queue.Scheduler) {
		now := n.steadyNow()
		if !n.dispatcher.enabled || s.running || now.Before(s.next) && !now.Before(s.last) {
			return
		}
		s.running = true
		n.spawn(func() {
			next, err := n.sweep(n.stopping, now)
			if err != nil && n.stopping.Err() == nil {
				next = now.Add(tidyRest)
				n.log.Error("retention is behind, and will try again", "error", err)
			}
			n.dispatcher.with(func(*queue.Scheduler) { s.last, s.next, s.running = now, latest(next, now.Add(sweepRest)), false })
		})
	})
}

// sweep deletes what has come of age by now, and returns when there may be more to do.
func (n *Node) sweep(ctx context.Context, now time.Time) (next time.Time, err error) {
	var stored swept
	if err := n.get(ctx, sweepKey, &stored); err != nil {
		return next, err
	}
	keep, at := n.program.Retention.Finished, stored
	// Starting over once in each period finds what the cursor has passed: lineages that could not go
	// then, and records whose time came from a wrong clock.
	policy := fmt.Sprint(keep, n.program.Retention.Lineages)
	if age := now.Sub(record.Moment(at.Began)); at.Policy != policy || age < 0 || age >= max(keep, tidyRest) {
		at.Policy, at.Cursor, at.Began = policy, "", now.UnixMilli()
	}
	if next, err = n.pruneResting(ctx, now, &at); err == nil {
		var again time.Time
		again, err = n.tidy(ctx, now, &at)
		next = earliest(next, again)
	}
	if at != stored {
		err = cmp.Or(err, n.put(context.WithoutCancel(ctx), sweepKey, at))
	}
	return next, err
}

func (n *Node) pruneResting(ctx context.Context, now time.Time, at *swept) (next time.Time, err error) {
	keep := n.program.Retention.Finished
	q := journal.RestQuery{Before: now.Add(-keep).UnixMilli(), Now: n.now().Add(time.Hour).UnixMilli(), Limit: prunePage}
	for {
		q.Cursor = at.Cursor
		page, err := n.store.Resting(ctx, q)
		var pruned Pruned
		if err == nil {
			pruned, err = n.prune(ctx, page.Lineages, false, retentionActor)
		}
		at.Unreclaimed, at.Uncollected = at.Unreclaimed || len(pruned.Lineages) > 0, at.Uncollected || pruned.chunked
		if err != nil {
			return next, err
		}
		for _, kept := range pruned.Kept {
			n.log.Warn("a finished lineage cannot be deleted yet", "lineage", kept.Lineage, "code", kept.Code)
		}
		if at.Cursor = page.Cursor; !page.More {
			return earliest(record.Moment(page.Next), now).Add(keep + time.Millisecond), nil
		}
	}
}

// tidy gives space back unless it has just done so, and returns when to call it again, if at all.
func (n *Node) tidy(ctx context.Context, now time.Time, at *swept) (again time.Time, err error) {
	s := &n.sweeps
	if at.Unreclaimed && !now.Before(s.tidyAt) {
		began := time.Now()
		_, err = n.reclaim(ctx, at.Uncollected)
		s.tidyAt = now.Add(max(tidyRest, tidyRatio*time.Since(began)))
		at.Unreclaimed, at.Uncollected = err != nil, at.Uncollected && err != nil
	}
	if at.Unreclaimed {
		again = s.tidyAt
	}
	return again, err
}
