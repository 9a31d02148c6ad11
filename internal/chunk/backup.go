package chunk

import (
	"context"
	"io"
	"slices"
	"strings"

	"github.com/tarski/tarski/internal/capability/blob"
)

// Verify reads every blob through, and counts them.
func (b *Blobs) Verify(ctx context.Context) (int, error) {
	keys, err := b.store.Keys(ctx, blobPrefix)
	if err != nil {
		return 0, err
	}
	for i, key := range keys {
		keys[i], _, _ = strings.Cut(strings.TrimPrefix(key, blobPrefix), "/")
	}
	keys = slices.Compact(keys)
	for _, key := range keys {
		ref, err := blob.ParseRef(key)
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
