package node

import (
	"cmp"
	"context"
	"io"
	"slices"

	"github.com/tarski/tarski/internal/app"
	"github.com/tarski/tarski/internal/app/access"
	"github.com/tarski/tarski/internal/history"
	"github.com/tarski/tarski/internal/lineage"
)

// These questions lock no lineage while they read its log, however long that takes. One about the latest
// head locks it for the search of its facts.

// DefaultLineage is the one that a fact is looked for in if none is named.
const DefaultLineage = "main"

// consult runs a question about the named lineage, or about none for "". Close ends it early.
func consult[T any](ctx context.Context, n *Node, name string, ask func(context.Context) (T, error)) (answer T, err error) {
	if name != "" {
		err = n.enterToRead(ctx, name)
	} else if err = authorise(ctx, access.Read, ""); err == nil {
		err = n.enter(ctx)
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

// Lineages returns up to limit of the lineages whose names have a prefix, or all for 0.
func (n *Node) Lineages(ctx context.Context, prefix, cursor string, limit int) (history.Listing, error) {
	return consult(ctx, n, "", func(ctx context.Context) (history.Listing, error) {
		if Caller(ctx).ReachesAll() {
			return n.history.List(ctx, prefix, cursor, limit)
		}
		return n.listReached(ctx, Caller(ctx).Within(prefix), cursor, limit)
	})
}

// listReached gives no other lineage's name away, not even as a cursor.
func (n *Node) listReached(ctx context.Context, prefix, cursor string, limit int) (history.Listing, error) {
	reached := []history.Listed{}
	for {
		page, err := n.history.List(ctx, prefix, cursor, 1000)
		reached = append(reached, slices.DeleteFunc(page.Lineages, func(l history.Listed) bool { return !Caller(ctx).Reaches(l.Name) })...)
		if limit > 0 && len(reached) > limit {
			return history.Listing{Lineages: reached[:limit], Cursor: reached[limit-1].Name}, nil
		}
		if cursor = page.Cursor; cursor == "" || err != nil {
			return history.Listing{Lineages: reached}, err
		}
	}
}

// Export returns a function that writes a lineage as it is now. Close does not wait for it.
func (n *Node) Export(ctx context.Context, name string) (func(io.Writer) error, error) {
	if err := cmp.Or(authorise(ctx, access.Read, name), lineage.CheckName(name)); err != nil {
		return nil, err
	}
	return consult(ctx, n, name, func(context.Context) (func(io.Writer) error, error) { return n.history.Export(reading(ctx), name) })
}

// Fork copies a lineage, through a head and all that it caused or whole for 0, to a new name.
func (n *Node) Fork(ctx context.Context, source, name string, at uint64) (history.Listed, error) {
	if err := cmp.Or(authorise(ctx, access.Operate, name), lineage.CheckName(source)); err != nil {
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
	// The file may name any actor and any origin, and brings programs into the store.
	if err := authoriseStore(ctx, access.Operate); err != nil {
		return history.Listed{}, err
	}
	c, err := history.Import(reading(ctx), file, n.history.Key) // a slow sender must not hold up Close
	if err != nil {
		return history.Listed{}, err
	}
	return consult(delegated(ctx), n, "", func(ctx context.Context) (history.Listed, error) { return n.create(ctx, cmp.Or(name, c.Source), c) })
}

// create keeps the name locked, so that an append either comes first and the copy is refused, or
// comes after and goes to the copy.
func (n *Node) create(ctx context.Context, name string, c *history.Copy) (history.Listed, error) {
	if err := lineage.CheckName(name); err != nil {
		return history.Listed{}, err
	}
	listed, err := n.createLocked(ctx, name, c)
	if err == nil && n.member != nil {
		_, err = atOwner(ctx, n, name, createdRequest{name})
	}
	return listed, err
}

func (n *Node) createLocked(ctx context.Context, name string, c *history.Copy) (history.Listed, error) {
	h := n.resident.hold(name)
	defer n.resident.release(h)
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.state != nil && h.state.Head() > 0 {
		return history.Listed{}, history.Exists(name)
	}
	h.forgetEmpty()
	return n.history.Create(ctx, name, c)
}

// forgetEmpty drops what a look may have left in memory of a name with no records. The caller holds the lock.
func (h *handle) forgetEmpty() {
	if h.state != nil && h.state.Head() == 0 {
		h.unsettleSubscribers()
		h.state, h.log = nil, nil
	}
}

// createdRequest tells a name's owner of a copy. A copy needs no lease: it lands only where there
// are no records, and has no work.
type createdRequest struct{ Lineage string }

func (createdRequest) kind() kind { return kind{"created", true} }

func (r createdRequest) run(_ context.Context, n *Node) (struct{}, error) {
	h := n.resident.hold(r.Lineage)
	defer n.resident.release(h)
	h.mu.Lock()
	defer h.mu.Unlock()
	h.forgetEmpty()
	return struct{}{}, nil
}
