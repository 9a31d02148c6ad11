package node

import (
	"cmp"
	"context"
	"io"

	"github.com/tarski/tarski/internal/app"
	"github.com/tarski/tarski/internal/history"
	"github.com/tarski/tarski/internal/lineage"
)

// These questions read the log again from the store, so they lock no lineage however long they take.

// DefaultLineage is the one that a fact is looked for in if none is named.
const DefaultLineage = "main"

// consult runs a question about the named lineage, or about none for "". Close ends it early.
func consult[T any](ctx context.Context, n *Node, name string, ask func(context.Context) (T, error)) (answer T, err error) {
	if err := n.enterToRead(ctx, cmp.Or(name, lineage.System)); err != nil {
		return answer, err
	}
	defer n.leave()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(n.stopping, cancel)()
	return ask(ctx)
}

// Why explains a fact, or the effect that an effect or attempt id names. For an id, an empty name
// stands for whichever lineage has it.
func (n *Node) Why(ctx context.Context, name, subject string, at uint64) (*history.Explanation, error) {
	return consult(ctx, n, name, func(ctx context.Context) (e *history.Explanation, err error) {
		if !lineage.IsEffectID(subject) || n.program.Program.Relation(subject) != nil {
			return n.history.Why(ctx, cmp.Or(name, DefaultLineage), subject, at)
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
	return consult(ctx, n, name, func(ctx context.Context) (*history.Explanation, error) {
		return n.history.WhyNot(ctx, cmp.Or(name, DefaultLineage), fact, at)
	})
}

// Replay checks one lineage, or all for "", against its hash chain and its stored programs.
func (n *Node) Replay(ctx context.Context, name string) ([]history.Replayed, error) {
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

// Lineages returns up to limit of the lineages whose names have a prefix, or all for 0.
func (n *Node) Lineages(ctx context.Context, prefix, cursor string, limit int) (history.Listing, error) {
	return consult(ctx, n, "", func(ctx context.Context) (history.Listing, error) {
		return n.history.List(ctx, prefix, cursor, limit)
	})
}

// Export returns a function that writes a lineage as it is now. Close does not wait for it.
func (n *Node) Export(ctx context.Context, name string) (func(io.Writer) error, error) {
	if err := lineage.CheckName(name); err != nil {
		return nil, err
	}
	return consult(ctx, n, name, func(context.Context) (func(io.Writer) error, error) { return n.history.Export(ctx, name) })
}

// Fork copies a lineage, through a head and all that it caused or whole for 0, to a new name.
func (n *Node) Fork(ctx context.Context, source, name string, at uint64) (history.Listed, error) {
	if err := lineage.CheckName(source); err != nil {
		return history.Listed{}, err
	}
	return consult(ctx, n, source, func(ctx context.Context) (history.Listed, error) {
		c, err := n.history.Fork(ctx, source, at)
		if err != nil {
			return history.Listed{}, err
		}
		return n.create(ctx, name, c)
	})
}

// Import stores an export under a new name, which for "" is the one that it was exported under.
func (n *Node) Import(ctx context.Context, name string, file io.Reader) (history.Listed, error) {
	c, err := history.Import(ctx, file) // a slow sender must not hold up Close
	if err != nil {
		return history.Listed{}, err
	}
	return consult(ctx, n, "", func(ctx context.Context) (history.Listed, error) { return n.create(ctx, cmp.Or(name, c.Source), c) })
}

// create keeps the name locked, so that an append either comes first and the copy is refused, or
// comes after and goes to the copy.
func (n *Node) create(ctx context.Context, name string, c *history.Copy) (history.Listed, error) {
	if err := lineage.CheckName(name); err != nil {
		return history.Listed{}, err
	}
	h := n.resident.hold(name)
	defer n.resident.release(h)
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.state != nil && h.state.Head() > 0 {
		return history.Listed{}, history.Exists(name)
	}
	// A look may have left the name in memory as an empty lineage.
	h.state, h.log = nil, nil
	return n.history.Create(ctx, name, c)
}
