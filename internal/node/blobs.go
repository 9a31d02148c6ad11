package node

import (
	"context"
	"io"

	"github.com/tarski/tarski/internal/app/access"
	"github.com/tarski/tarski/internal/capability/blob"
)

// Blobs returns the store's blobs. Close does not wait for a transfer, which goes at its client's
// pace: one under way fails, and an upload then leaves no blob.
func (n *Node) Blobs() blob.Store { return guardedBlobs{n.blobs} }

// guardedBlobs asks for authority over the whole store, since a blob belongs to no lineage, and
// anyone who can guess its content can work out its reference.
type guardedBlobs struct{ blobs blob.Store }

func (g guardedBlobs) Put(ctx context.Context, content io.Reader) (blob.Info, error) {
	if err := authoriseStore(ctx, access.Operate); err != nil {
		return blob.Info{}, err
	}
	return g.blobs.Put(ctx, content)
}

func (g guardedBlobs) Open(ctx context.Context, ref blob.Ref) (io.Reader, int64, error) {
	if err := authoriseStore(ctx, access.Read); err != nil {
		return nil, 0, err
	}
	return g.blobs.Open(ctx, ref)
}
