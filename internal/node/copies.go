package node

import (
	"cmp"
	"context"
	"io"

	"github.com/tarski/tarski/internal/app/access"
	"github.com/tarski/tarski/internal/history"
	"github.com/tarski/tarski/internal/lineage"
)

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
	if n.member != nil {
		n.member.Know(r.Lineage)
	}
	h := n.resident.hold(r.Lineage)
	defer n.resident.release(h)
	h.mu.Lock()
	defer h.mu.Unlock()
	h.forgetEmpty()
	return struct{}{}, nil
}
