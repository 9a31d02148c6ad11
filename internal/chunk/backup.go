package chunk

import (
	"context"
	"io"
	"strings"

	"github.com/tarski/tarski/internal/capability/blob"
)

// Verify reads every blob through, and counts them.
func (b *Blobs) Verify(ctx context.Context) (int, error) {
	keys, err := b.store.Keys(ctx, blobPrefix)
	if err != nil {
		return 0, err
	}
	for _, key := range keys {
		ref, err := blob.ParseRef(strings.TrimPrefix(key, blobPrefix))
		if err != nil {
			return 0, err
		}
		content, _, err := b.Open(ctx, ref)
		if err == nil {
			_, err = io.Copy(io.Discard, content)
		}
		if err != nil {
			return 0, err
		}
	}
	return len(keys), nil
}
