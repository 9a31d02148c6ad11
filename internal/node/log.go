package node

import (
	"context"
	"iter"

	"github.com/tarski/tarski/internal/record"
)

// Log yields the records that a lineage has on disk after a head. It holds no lock.
func (n *Node) Log(ctx context.Context, name string, after uint64) iter.Seq2[record.Entry, error] {
	return func(yield func(record.Entry, error) bool) {
		if err := n.enterToRead(ctx, name); err != nil {
			yield(record.Entry{}, err)
			return
		}
		s, err := n.store.Lineage(ctx, name)
		n.leave() // a slow reader must not hold up Close
		if err != nil {
			yield(record.Entry{}, err)
			return
		}
		shown := reading(ctx)
		for r, err := range n.history.Records(ctx, s, after) {
			if err != nil {
				yield(record.Entry{}, err)
				return
			}
			if !yield(n.history.Entry(shown, r), nil) {
				return
			}
		}
	}
}
