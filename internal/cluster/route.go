package cluster

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/journal"
)

// CodeClosed is that of a node's refusal of a call because it is shutting down.
const CodeClosed = "runtime.closed"

// patience is how long a call waits for owners: enough for a dead one to be replaced, which goes by
// that one's lease. Any node that executes may be the one that a free shard is waiting for.
func (m *Member) patience(v *view, shards ...journal.Shard) time.Duration {
	longest := m.Lease
	for _, p := range v.members {
		if slices.ContainsFunc(shards, func(s journal.Shard) bool { return s.Owner == p.ID || s.Owner == 0 && p.executes() }) {
			longest = max(longest, p.Lease)
		}
	}
	return 2 * longest
}

// Route has a lineage's owner do something: do is given that node, or nil for this one. It is tried
// again, as the shard moves, if it surely did nothing or is repeatable.
func (m *Member) Route(ctx context.Context, name string, repeatable bool, do func(owner *Peer) error) error {
	var waited, patience time.Duration
	for v, tried := m.view.Load(), false; ; {
		patience = max(patience, m.patience(v, v.shards[journal.ShardOf(name)]))
		owner, err := m.owner(v, name)
		again := diag.Code(err) == codeNoOwner
		if err == nil {
			began := time.Now()
			if err = do(owner); time.Since(began) > patience {
				waited = 0 // it had found its owner, and this is another move
			}
			again = goesOn(err, owner, repeatable)
			// One that is not repeatable goes on only if it did nothing.
			tried = tried || again && repeatable && diag.Code(err) != codeUnreachable
		}
		if !again || waited > patience || m.life.Err() != nil {
			if tried && err != nil && diag.From(err).Class == diag.Unavailable {
				return &Unanswered{journal.Unavailable("the call was cut short as its lineage moved, and may have been carried out: %s", diag.From(err).Message)}
			}
			if code := diag.Code(err); again && (code == CodeClosed || code == CodeMoved) {
				return diag.New(CodeMoved, "the lineage's owner is handing it over, and nothing was done").WithClass(diag.Unavailable).
					WithHint("try again: a node that is stopping keeps a lineage until its attempts have ended")
			}
			return err
		}
		began := time.Now()
		v = m.refresh(ctx, v)
		if waited += time.Since(began); ctx.Err() != nil && tried {
			return &Unanswered{ctx.Err()}
		} else if ctx.Err() != nil {
			return ctx.Err()
		}
	}
}

func goesOn(err error, owner *Peer, repeatable bool) bool {
	if _, unanswered := errors.AsType[*Unanswered](err); unanswered {
		return repeatable
	}
	if err == nil || diag.From(err).Class == diag.Refused { // a tool's failure may have any code
		return false
	}
	// A conflict is a write that was fenced off, and wrote nothing.
	code := diag.Code(err)
	return code == CodeMoved || code == "store.conflict" || code == codeUnreachable || code == CodeClosed && owner != nil
}

const codeNoOwner = "cluster.owner.missing"

func (m *Member) owner(v *view, name string) (*Peer, error) {
	if err := m.Check(); err != nil {
		return nil, err
	}
	if !m.Tenure(name).Ended() {
		return nil, nil
	}
	if p := v.member(v.shards[journal.ShardOf(name)].Owner); p != nil && p.ID != v.self {
		return m.wire.peer(p), nil
	}
	m.wanting.Store(true)
	return nil, diag.New(codeNoOwner, "no node has taken the lineage's shard").WithClass(diag.Unavailable)
}

// Attended reports whether any node that executes seems to be alive.
func (m *Member) Attended() bool {
	return slices.ContainsFunc(m.view.Load().members, func(p *member) bool { return p.Session != 0 && p.Age < p.Lease })
}

// Everywhere has every node that owns shards do something, as Route has one. It waits until all
// shards have owners, and starts over if any has moved meanwhile: do must be repeatable, and begin
// is called before each round.
func (m *Member) Everywhere(ctx context.Context, begin func(), do func(node *Peer) error) error {
	m.wanting.Store(true)
	var waited, patience time.Duration
	for v := m.view.Load(); ; {
		patience = max(patience, m.patience(v, v.shards[:]...))
		if err := m.Check(); err != nil {
			return err
		}
		begin()
		again, err := m.round(v, do)
		if err == nil {
			err = m.unmoved(ctx, v)
			again = err != nil
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if !again || waited > patience || m.life.Err() != nil {
			return err
		}
		began := time.Now()
		v = m.fresh(ctx)
		waited += time.Since(began)
	}
}

// unmoved fails unless every shard is still as a view has it. Epochs only rise, so it has been all
// along, however old the view is. It reads the roster itself, since a beat may be long in coming.
func (m *Member) unmoved(ctx context.Context, v *view) error {
	now, err := m.Store.Beat(ctx, 0, 0, nil)
	if err == nil && !slices.EqualFunc(v.shards[:], now.Shards[:], func(a, b journal.Shard) bool { return a.Epoch == b.Epoch }) {
		return Moved()
	}
	return err
}

func (m *Member) round(v *view, do func(node *Peer) error) (again bool, err error) {
	if slices.ContainsFunc(v.shards[:], func(s journal.Shard) bool { return s.Owner == 0 }) {
		return true, diag.New(codeNoOwner, "some shards have no node").WithClass(diag.Unavailable)
	}
	for _, p := range v.those(func(p *member) bool { return p.shards > 0 }) {
		var node *Peer
		if p.ID != v.self {
			node = m.wire.peer(p)
		}
		if err := do(node); err != nil {
			return goesOn(err, node, true), err
		}
	}
	return false, nil
}

// CatchUp returns once this node knows of every shard that it had when called, if the store can be
// reached. Others may learn of a claim before the claimant's next beat does.
func (m *Member) CatchUp(ctx context.Context) {
	if m.unmoved(ctx, m.view.Load()) != nil {
		m.fresh(ctx)
	}
}

// Recovering reports whether any of this node's shards is yet to start attempts, or has ceased to.
func (m *Member) Recovering() bool {
	return slices.ContainsFunc(m.held(), func(t *Tenure) bool { return !t.Dispatches() })
}
