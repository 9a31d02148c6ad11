package node

import (
	"context"
	"slices"

	"github.com/tarski/tarski/internal/app/access"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/queue"
)

func (n *Node) appendHere(ctx context.Context, name, actor string, observations []lineage.Observation) ([]lineage.Appended, error) {
	if err := authoriseAppend(ctx, name, observations); err != nil {
		return nil, err
	}
	if err := lineage.CheckName(name); err != nil {
		return nil, err
	}
	if err := n.program.Check(observations); err != nil {
		return nil, err
	}
	if err := n.enter(ctx); err != nil {
		return nil, err
	}
	defer n.leave()
	if len(n.dispatcher.backpressured) > 0 {
		if err := n.fill(ctx); err != nil {
			return nil, err
		}
	}
	var results []lineage.Appended
	err := n.write(name, func(t *turn) (err error) {
		t.caller = ctx
		results, err = t.state.Append(lineage.Batch{Observations: observations, Actor: actorOf(ctx, actor), Full: n.fullQueues()}, n.now())
		for i := range results {
			results[i].Detached = t.state.Detached()
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return results, nil
}

func authoriseAppend(ctx context.Context, name string, observations []lineage.Observation) error {
	p := Caller(ctx)
	if err := authorise(ctx, access.Append, name); err != nil || !p.Declared() {
		return err
	}
	for i, o := range observations {
		if err := p.Check(access.Need{Verb: access.Append, Subject: o.Kind}); err != nil {
			return &lineage.Refusal{Index: i, Err: diag.From(err)}
		}
	}
	return nil
}

func (n *Node) fullQueues() (full []string) {
	if names := n.dispatcher.backpressured; len(names) > 0 {
		n.dispatcher.with(func(s *queue.Scheduler) {
			full = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !s.Full(name) })
		})
	}
	return full
}
