package node

import (
	"cmp"
	"context"
	"time"

	"github.com/tarski/tarski/internal/app/access"
	"github.com/tarski/tarski/internal/capability/blob"
	"github.com/tarski/tarski/internal/chunk"
	"github.com/tarski/tarski/internal/diag"
)

// Reclaimed counts the chunks that nothing referred to.
type Reclaimed struct {
	Chunks int `json:"chunks"`
}

// Reclaim removes the chunks that nothing refers to, for which it reads every log, and gives the space back.
func (n *Node) Reclaim(ctx context.Context) (Reclaimed, error) {
	if err := authoriseStore(ctx, access.Operate); err != nil {
		return Reclaimed{}, err
	}
	return consult(ctx, n, "", func(ctx context.Context) (Reclaimed, error) { return n.reclaim(ctx, true) })
}

func (n *Node) reclaim(ctx context.Context, collect bool) (r Reclaimed, err error) {
	if collect {
		r.Chunks, err = chunk.Collect(ctx, n.store, time.Now(), n.history.LargeRecords(ctx))
	}
	if err != nil && diag.Code(err) == "store.corrupt" {
		err = diag.From(err).WithHint("no chunk is collected while a lineage or a blob cannot be read: restore it, or delete it")
	}
	return r, cmp.Or(err, n.store.Reclaim(ctx))
}

// DeleteBlob removes a blob, whatever still has its ref, and then reclaims.
func (n *Node) DeleteBlob(ctx context.Context, ref blob.Ref) (Reclaimed, error) {
	if err := authoriseStore(ctx, access.Operate); err != nil {
		return Reclaimed{}, err
	}
	return consult(ctx, n, "", func(ctx context.Context) (Reclaimed, error) {
		if err := chunk.NewBlobs(n.store).Delete(ctx, ref); err != nil {
			return Reclaimed{}, err
		}
		return n.reclaim(ctx, true)
	})
}
