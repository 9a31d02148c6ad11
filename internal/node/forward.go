package node

import (
	"context"
	"slices"

	"go.opentelemetry.io/otel/propagation"

	"github.com/tarski/tarski/internal/app/access"
	"github.com/tarski/tarski/internal/cluster"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/telemetry"
)

// A request is what only a lineage's owner can do. It is data, so that it can be sent there. A node
// with a store to itself owns every lineage, and just runs it.
type request[Out any] interface {
	kind() kind
	run(ctx context.Context, n *Node) (Out, error)
}

// kind names a request to other nodes, which may be of another release.
type kind struct {
	name string
	// repeatable is true if running it twice does no harm. Only such a request may wait for long.
	repeatable bool
}

// atOwner runs a request where the named lineage is owned, as the caller in ctx.
func atOwner[Out any, R request[Out]](ctx context.Context, n *Node, name string, r R) (Out, error) {
	if n.member == nil {
		return r.run(ctx, n)
	}
	return forward(ctx, n, name, r)
}

func forward[Out any, R request[Out]](ctx context.Context, n *Node, name string, r R) (out Out, err error) {
	err = n.route(ctx, name, r.kind(), func(owner *cluster.Peer) (err error) {
		out, err = ask(ctx, n, owner, r)
		return err
	})
	return out, err
}

func (n *Node) route(ctx context.Context, name string, k kind, do func(owner *cluster.Peer) error) error {
	if !k.repeatable { // Close waits for it, since nobody could say whether to send it again
		if err := n.enter(ctx); err != nil {
			return err
		}
		defer n.leave()
	}
	select {
	case <-n.closed:
		return errClosed()
	default:
		return n.member.Route(ctx, name, k.repeatable, do)
	}
}

// everywhere runs a repeatable request on each node that owns lineages.
func everywhere[Out any, R request[Out]](ctx context.Context, n *Node, r R) (all []Out, err error) {
	collect := func(node *cluster.Peer) error {
		out, err := ask(ctx, n, node, r)
		all = append(all, out)
		return err
	}
	if n.member == nil || n.stopping.Err() != nil {
		err = collect(nil)
	} else {
		err = n.member.Everywhere(ctx, func() { all = nil }, collect)
	}
	return all, err
}

// ask runs a request on another node, or for nil on this one.
func ask[Out any, R request[Out]](ctx context.Context, n *Node, node *cluster.Peer, r R) (Out, error) {
	if node == nil {
		return r.run(ctx, n)
	}
	var last reply[Out]
	err := node.Call(ctx, r.kind().name, envelop(ctx, r), func(next func(any) error) error {
		if err := next(&last); err != nil {
			return err
		}
		return last.Fault.err()
	})
	return last.Out, err
}

// answering is the other side of ask.
func answering[R request[Out], Out any](ctx context.Context, n *Node, call cluster.Incoming) error {
	var e envelope[R]
	if err := call.Decode(&e); err != nil {
		return err
	}
	out, err := e.Request.run(e.Caller.restore(ctx, n), n)
	return call.Send(reply[Out]{Out: out, Fault: faultOf(err)})
}

type envelope[R any] struct {
	Caller  carried
	Request R
}

func envelop[R any](ctx context.Context, r R) envelope[R] {
	p := Caller(ctx)
	return envelope[R]{carried{Name: p.Name, Delegate: p.IsDelegate(), Reveals: ctx.Value(revealKey{}) != nil, Trace: telemetry.Inject(ctx)}, r}
}

// carried is a caller as one node tells another of it. The owner gives it the authority that its own app does.
type carried struct {
	Name              string
	Delegate, Reveals bool
	Trace             propagation.MapCarrier `cbor:",omitempty"`
}

func (c carried) restore(ctx context.Context, n *Node) context.Context {
	p := &access.Principal{Name: c.Name}
	for _, known := range slices.Concat(n.program.Principals, []*access.Principal{access.Admin, access.Local}) {
		if known.Name == c.Name {
			p = known
		}
	}
	if c.Delegate {
		p = p.Delegate()
	}
	if ctx = As(n.tracer.Extract(ctx, c.Trace), p); c.Reveals {
		ctx, _ = Reveal(ctx) // without the authority here, all stays masked
	}
	return ctx
}

// reply is one value of an answer. The last has More false.
type reply[Out any] struct {
	Out   Out
	More  bool
	Fault *fault
}

// moved reports whether err says that this node does not own the lineage.
func moved(err error) bool { return diag.Code(err) == cluster.CodeMoved }
