package node

import (
	"context"
	"errors"
	"slices"

	"github.com/tarski/tarski/internal/app/access"
	"github.com/tarski/tarski/internal/history"
	"github.com/tarski/tarski/internal/lineage"
)

// mayNotReveal reports whether an actor is a principal that lacks the verb.
func (n *Node) mayNotReveal(actor string) bool {
	return slices.ContainsFunc(n.program.Principals, func(p *access.Principal) bool { return p.Name == actor && !p.Has(access.Reveal) })
}

// appendOnce judges an approval in the turn that records it. Heads from before the lineage was
// loaded never change, so they are read from the log with no lock held.
func (n *Node) appendOnce(ctx context.Context, name string, d lineage.Delivery) (recorded lineage.Appended, err error) {
	for {
		err = n.write(name, func(t *turn) (err error) {
			recorded, err = t.state.AppendOnce(d, n.fullQueues(), n.now())
			return err
		})
		unseen, needsLog := errors.AsType[*lineage.Unseen](err)
		if !needsLog {
			return recorded, err
		}
		s, err := n.store.Lineage(ctx, name)
		if err != nil {
			return recorded, err
		}
		records := history.Through(n.history.Records(ctx, s, 0), unseen.Through)
		if err := lineage.New(n.program, name).Review(records, *d.Approval); err != nil {
			return recorded, err
		}
		d.Approval.Head = unseen.Through
	}
}
