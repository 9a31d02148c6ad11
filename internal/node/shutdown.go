package node

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/tarski/tarski/internal/app/access"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/queue"
)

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
		case <-time.After(retryWait / 10):
		}
	}
}

// Close starts nothing more, waits for the attempts in flight and records them, and closes the store.
func (n *Node) Close() error { return n.close() }

func (n *Node) drain() error {
	n.dispatcher.with(func(*queue.Scheduler) {
		n.stop()
		n.dispatcher.enabled = false
	})
	if n.member != nil {
		n.member.Leave()
	}
	n.loop.Wait()
	n.dispatcher.awaitQuiet()
	close(n.closed)
	n.workers.dismiss()
	n.resident.snapshots.finish()
	n.resident.evict(func(*handle) bool { return true })
	err := n.endSession()
	for _, closeTool := range n.closers {
		closeTool()
	}
	defer n.tracer.Close()
	return errors.Join(err, n.store.Close())
}

// Stopping is closed once Close has been called.
func (n *Node) Stopping() <-chan struct{} { return n.stopping.Done() }

func errClosed() error {
	return diag.New("runtime.closed", "the runtime has shut down").WithClass(diag.Unavailable)
}

// sleep reports false if the node stops first.
func (n *Node) sleep(d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-n.stopping.Done():
		return false
	}
}
