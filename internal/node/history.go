package node

import (
	"cmp"
	"context"

	"github.com/tarski/tarski/internal/app"
	"github.com/tarski/tarski/internal/app/access"
	"github.com/tarski/tarski/internal/history"
	"github.com/tarski/tarski/internal/lineage"
)

// These questions lock no lineage while they read its log, however long that takes. One about the latest
// head locks it for the search of its facts.

// loaded is a history.Visit.
func (n *Node) loaded(name string, look func(*lineage.Lineage) error) error {
	return n.read(name, func(h *handle) error { return look(h.state) })
}

// Why explains a fact, a hold, or the effect that an effect or attempt id names. For an id, an empty name
// stands for whichever lineage has it.
func (n *Node) Why(ctx context.Context, name, subject string, at uint64) (*history.Explanation, error) {
	return consult(ctx, n, name, func(ctx context.Context) (e *history.Explanation, err error) {
		if lineage.IsHoldID(subject) && n.program.Program.Relation(subject) == nil {
			err = n.locate(ctx, name, subject, lineage.NoSuchHold(subject), func(name string) (err error) {
				e, err = n.history.WhyHold(ctx, name, subject, at, n.loaded)
				return err
			})
			return e, err
		}
		if !lineage.IsEffectID(subject) || n.program.Program.Relation(subject) != nil {
			if err := authorise(ctx, access.Read, cmp.Or(name, DefaultLineage)); err != nil {
				return nil, err
			}
			return n.history.Why(ctx, cmp.Or(name, DefaultLineage), subject, at, n.loaded)
		}
		err = n.locate(ctx, name, subject, lineage.NoSuchEffect(subject), func(name string) (err error) {
			e, err = n.history.WhyEffect(ctx, name, subject, at)
			return err
		})
		return e, err
	})
}

// WhyNot says why no row matches a fact, or what keeps an intent that does hold from being sent.
func (n *Node) WhyNot(ctx context.Context, name, fact string, at uint64) (*history.Explanation, error) {
	name = cmp.Or(name, DefaultLineage)
	return consult(ctx, n, name, func(ctx context.Context) (*history.Explanation, error) {
		return n.history.WhyNot(ctx, name, fact, at, n.loaded)
	})
}

// Replay checks one lineage, or all for "", against its hash chain and its stored programs.
func (n *Node) Replay(ctx context.Context, name string) ([]history.Replayed, error) {
	if err := Caller(ctx).Check(access.Need{Verb: access.Read, Lineage: name, Store: name == ""}); err != nil {
		return nil, err
	}
	return consult(ctx, n, name, func(ctx context.Context) ([]history.Replayed, error) {
		results := []history.Replayed{}
		for result, err := range n.history.Replay(ctx, name) {
			if err != nil {
				return nil, err
			}
			results = append(results, result)
		}
		return results, nil
	})
}

// Plan says what the app in files would change if it were activated now, in one lineage or in all for "".
func (n *Node) Plan(ctx context.Context, files app.Files, name string, samples int) (*history.Plan, error) {
	// It runs the caller's own rules and mappers, which may show anything that is stored.
	if err := cmp.Or(authoriseStore(ctx, access.Operate), authoriseStore(ctx, access.Reveal)); err != nil {
		return nil, err
	}
	a, err := app.Load(files)
	if err != nil {
		return nil, err
	}
	if name != "" {
		if err := lineage.CheckName(name); err != nil {
			return nil, err
		}
	}
	return consult(ctx, n, name, func(ctx context.Context) (*history.Plan, error) {
		return n.history.Plan(ctx, lineage.Prepare(a), history.PlanQuery{Lineage: name, Samples: samples, Now: n.now()})
	})
}
