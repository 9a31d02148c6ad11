package node

import (
	"context"
	"time"

	"github.com/tarski/tarski/internal/app/access"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/queue"
)

// Idle returns once nothing is in flight, all is on disk, and nothing more is due within the given time.
func (n *Node) Idle(ctx context.Context, within time.Duration) error {
	if err := authoriseStore(ctx, access.Read); err != nil {
		return err
	}
	_, err := everywhere(ctx, n, idleRequest{within})
	return err
}

type idleRequest struct{ Within time.Duration }

func (idleRequest) kind() kind { return kind{"idle", true} }

func (r idleRequest) run(ctx context.Context, n *Node) (struct{}, error) {
	if n.member != nil {
		n.member.CatchUp(ctx)
	}
	return struct{}{}, n.idleHere(ctx, r.Within)
}

func (n *Node) idleHere(ctx context.Context, within time.Duration) error {
	if n.Session() == 0 {
		return diag.New("runtime.not_started", "this process executes no effects").WithClass(diag.Conflict)
	}
	for {
		if err := n.enter(ctx); err != nil {
			return err
		}
		n.checkGates()
		n.startDue(true)
		n.leave()

		var quiet <-chan struct{}
		var now, next time.Time
		var awaitsOthers bool
		n.dispatcher.with(func(s *queue.Scheduler) {
			now = n.now()
			quiet, next = n.dispatcher.whenQuiet(), n.nextDue(now)
			awaitsOthers = n.member != nil && (n.member.Recovering() || s.Unserved() || !n.dispatcher.enabled)
		})
		var due <-chan time.Time
		if quiet == nil && awaitsOthers {
			due = time.After(retryWait / 10)
		} else if quiet == nil {
			if next.IsZero() || next.Sub(now) > within {
				return nil
			}
			due = time.After(min(next.Sub(now), heartbeat))
		}
		select {
		case <-quiet:
		case err := <-n.dispatcher.damage:
			return err
		case <-due:
		case <-ctx.Done():
		case <-n.stopping.Done():
		}
	}
}

// NextDue returns when time alone next brings work, or the zero time. Call Idle first to have it exact.
func (n *Node) NextDue() (next time.Time) {
	n.dispatcher.with(func(*queue.Scheduler) { next = n.nextDue(n.now()) })
	return next
}
