package node

import (
	"context"

	"github.com/tarski/tarski/internal/app/access"
	"github.com/tarski/tarski/internal/lineage"
)

// enter counts a call from outside as work that Close waits for. If it succeeds, leave must follow.
func (n *Node) enter(ctx context.Context) error {
	n.dispatcher.busy.Add(1)
	err := ctx.Err()
	if n.stopping.Err() != nil {
		err = errClosed()
	}
	if err != nil {
		n.leave()
	}
	return err
}

func (n *Node) leave() { n.dispatcher.done() }

// enterTo is enter for a caller that authorise passes.
func (n *Node) enterTo(ctx context.Context, verb access.Verb, name string) error {
	if err := authorise(ctx, verb, name); err != nil {
		return err
	}
	return n.enter(ctx)
}

// enterStore is enter for a caller that authoriseStore passes.
func (n *Node) enterStore(ctx context.Context, verb access.Verb) error {
	if err := authoriseStore(ctx, verb); err != nil {
		return err
	}
	return n.enter(ctx)
}

// enterToRead is enterTo for a lineage that must be named, and may be the runtime's own.
func (n *Node) enterToRead(ctx context.Context, name string) error {
	if err := authorise(ctx, access.Read, name); err != nil {
		return err
	}
	if !lineage.IsSystem(name) {
		if err := lineage.CheckName(name); err != nil {
			return err
		}
	}
	return n.enter(ctx)
}

// consult runs a question about the named lineage, or about none for "". Close ends it early.
func consult[T any](ctx context.Context, n *Node, name string, ask func(context.Context) (T, error)) (answer T, err error) {
	if name != "" {
		err = n.enterToRead(ctx, name)
	} else {
		err = n.enterTo(ctx, access.Read, "")
	}
	if err != nil {
		return answer, err
	}
	defer n.leave()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(n.stopping, cancel)()
	return ask(reading(ctx))
}
