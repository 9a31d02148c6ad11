package node

import (
	"context"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/lineage"
)

// Undeliverable is the lineage that keeps, quarantined, what webhooks and schedules had for a deleted one.
const Undeliverable = "undeliverable"

// deliver records a delivery in the named lineage or, if that has been deleted, in Undeliverable.
func (n *Node) deliver(ctx context.Context, name string, d lineage.Delivery) (lineage.Received, error) {
	received, err := atOwner(ctx, n, name, receiveRequest{name, d})
	if !journal.IsDeleted(err) {
		return received, err
	}
	return n.quarantine(ctx, name, d, err)
}

func (n *Node) quarantine(ctx context.Context, name string, d lineage.Delivery, cause error) (lineage.Received, error) {
	if d.Flaw = diag.From(cause); d.Mark != "" {
		d.Mark = name + " " + d.Mark
	}
	return atOwner(ctx, n, Undeliverable, receiveRequest{Undeliverable, d})
}

// tick gives a lineage its ticks. If it has been deleted, a glob no longer matches it, and a schedule
// that names it has one tick quarantined: that tells an operator all that the later ones would.
func (n *Node) tick(c *calendar, name string, ticks []lineage.Observation) error {
	_, err := atOwner(n.stopping, n, name, ticksRequest{name, ticks})
	switch {
	case !journal.IsDeleted(err):
		return err
	case c.IsGlob():
		return nil
	}
	_, err = n.quarantine(n.stopping, name, lineage.Delivery{Observation: ticks[0], Actor: lineage.Scheduler, Mark: c.key()}, err)
	return err
}
