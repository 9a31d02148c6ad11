package node

import (
	"context"

	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/journal"
)

// lateRequest is the result of an attempt whose node lost the lineage while it ran.
type lateRequest struct {
	Lineage, Effect string
	Attempt         int
	Result          effect.Result
	// Restore is the last that the attempt's node knew of. After another, its number may be a different attempt's.
	Restore string
}

func (lateRequest) kind() kind { return kind{"late", true} }

func (r lateRequest) run(ctx context.Context, n *Node) (struct{}, error) {
	return struct{}{}, n.writeFor(ctx, r.Lineage, func(t *turn) error {
		if r.Restore == t.state.RestoreID() {
			t.state.Finish(r.Effect, r.Attempt, r.Result, n.now())
		}
		return nil
	})
}

func (n *Node) sendLate(r lateRequest) error {
	return n.insistLonger(func() error {
		_, err := atOwner(context.Background(), n, r.Lineage, r)
		if moved(err) {
			return journal.Unavailable("the lineage's new owner cannot be found")
		}
		return err
	})
}
