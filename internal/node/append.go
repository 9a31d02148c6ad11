package node

import (
	"context"
	"slices"

	"github.com/tarski/tarski/internal/app/access"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/queue"
)

// Append records observations from outside, all or none, and returns once they and all that they
// cause are on disk. An error about one of them is a *lineage.Refusal.
func (n *Node) Append(ctx context.Context, name, actor string, observations []lineage.Observation) ([]lineage.Appended, error) {
	return atOwner(ctx, n, name, appendRequest{name, actor, observations})
}

type appendRequest struct {
	Lineage, Actor string
	Observations   []lineage.Observation
}

func (appendRequest) kind() kind { return kind{name: "append"} }

func (r appendRequest) run(ctx context.Context, n *Node) ([]lineage.Appended, error) {
	if err := authoriseAppend(ctx, r.Lineage, r.Observations); err != nil {
		return nil, err
	}
	if err := lineage.CheckName(r.Lineage); err != nil {
		return nil, err
	}
	if err := n.program.Check(r.Observations); err != nil {
		return nil, err
	}
	var results []lineage.Appended
	err := n.intake(ctx, r.Lineage, func(t *turn) (err error) {
		results, err = t.state.Append(lineage.Batch{Observations: r.Observations, Actor: actorOf(ctx, r.Actor), Full: n.fullQueues()}, n.now())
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

// intake is writeFor for observations, which a full queue may refuse: see fullQueues.
func (n *Node) intake(ctx context.Context, name string, run command) error {
	if err := n.enter(ctx); err != nil {
		return err
	}
	defer n.leave()
	if len(n.dispatcher.backpressured) > 0 {
		if err := n.fill(ctx); err != nil {
			return err
		}
	}
	return n.write(name, func(t *turn) error {
		t.caller = ctx
		return run(t)
	})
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
