package node

import (
	"context"
	"slices"
	"time"

	"github.com/tarski/tarski/internal/app"
	"github.com/tarski/tarski/internal/app/access"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/queue"
)

// Accepts fails if a node with another app could not open this one's store.
func (n *Node) Accepts(ctx context.Context, a *app.App) error {
	if err := authoriseStore(ctx, access.Operate); err != nil {
		return err
	}
	return n.history.Accepts(ctx, lineage.Prepare(a))
}

// Quiesce starts no more attempts, for good, and waits for those in flight. Unlike Close it goes on
// answering, since a provider may wait for its own webhook to be taken.
func (n *Node) Quiesce(ctx context.Context) error {
	if err := authoriseStore(ctx, access.Operate); err != nil {
		return err
	}
	for flying := true; ; {
		n.dispatcher.with(func(s *queue.Scheduler) {
			n.dispatcher.enabled, n.dispatcher.quiescing = false, true
			flying = slices.ContainsFunc(s.Queues(nil), func(q queue.Status) bool { return q.InFlight > 0 })
		})
		if !flying {
			return nil
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause / 10):
		}
	}
}
