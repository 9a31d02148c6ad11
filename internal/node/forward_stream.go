package node

import (
	"context"

	"github.com/tarski/tarski/internal/cluster"
)

// A stream is a request whose answer comes in parts, for as long as its caller listens. It is
// made again wherever its lineage moves to.
type stream[Part any] interface {
	kind() kind
	run(ctx context.Context, n *Node, yield func(Part) bool) error
}

// fromOwner is atOwner for a stream. Each owner is given the request that resume then returns.
func fromOwner[Part any, S stream[Part]](ctx context.Context, n *Node, name string, resume func() S, yield func(Part) bool) error {
	if n.member == nil {
		return resume().run(ctx, n, yield)
	}
	return n.route(ctx, name, resume().kind(), func(owner *cluster.Peer) error {
		s := resume()
		if owner == nil {
			return s.run(ctx, n, yield)
		}
		return owner.Call(ctx, s.kind().name, envelop(ctx, s), func(next func(any) error) error {
			for {
				var part reply[Part]
				if err := next(&part); err != nil {
					return err
				}
				if !part.More {
					return part.Fault.err()
				}
				if !yield(part.Out) {
					return errLeft
				}
			}
		})
	})
}

// streaming is the other side of fromOwner.
func streaming[S stream[Part], Part any](ctx context.Context, n *Node, call cluster.Incoming) error {
	var e envelope[S]
	if err := call.Decode(&e); err != nil {
		return err
	}
	err := e.Request.run(e.Caller.restore(ctx, n), n, func(part Part) bool {
		return call.Send(reply[Part]{Out: part, More: true}) == nil && call.Flush() == nil
	})
	return call.Send(reply[Part]{Fault: faultOf(err)})
}
