package tarski

import (
	"context"
	"io"

	"github.com/tarski/tarski/internal/capability/blob"
)

// StoreBlob reads content to its end, and returns its name once all of it is on disk. It takes up
// to 16 GiB, in constant memory. If content fails, that error is returned and there is no blob.
// Nothing is recorded in any lineage: a workflow uses [PutBlob], or calls this inside a step.
func (rt *Runtime) StoreBlob(ctx context.Context, content io.Reader) (BlobName, error) {
	info, err := rt.node.Blobs().Put(ctx, content)
	if err != nil {
		return BlobName{}, err
	}
	return BlobName{Ref: info.Ref.String()}, nil
}

// OpenBlob returns a blob's content as a stream, and its size. Each byte is verified before it is
// given, and only a whole blob ends in [io.EOF]. The reader needs no closing, and fails once ctx is done.
func (rt *Runtime) OpenBlob(ctx context.Context, name BlobName) (content io.Reader, size int64, err error) {
	ref, err := blob.ParseRef(name.Ref)
	if err != nil {
		return nil, 0, err
	}
	return rt.node.Blobs().Open(ctx, ref)
}
