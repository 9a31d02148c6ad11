package chunk

import (
	"context"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/tarski/tarski/internal/journal"
)

// Collect removes the chunks that nothing refers to, and counts them. records must yield the tree of
// every large record that is stored when it starts. If it fails, nothing is removed.
//
// No chunk is lost to a write that runs beside this, here or on another node. Nobody refers to a chunk
// without storing it, even if it is there, and the store spares all that land once the marking has begun.
// A chunk that landed earlier did so in one transaction with its frame, its blob's key or a pin. A pin is
// removed only after that key has landed, so reading the pins before the keys cannot miss both.
func Collect(ctx context.Context, store journal.Store, now time.Time, records iter.Seq2[Tree, error]) (int, error) {
	return store.Collect(ctx, func() (map[journal.Hash]bool, error) {
		pinned, err := pinnedChunks(ctx, store, now)
		if err != nil {
			return nil, err
		}
		m := marker{store: store, marked: map[journal.Hash]bool{}}
		for _, trees := range []iter.Seq2[Tree, error]{blobTrees(ctx, store), records} {
			for t, err := range trees {
				if err == nil && t.Size > 0 {
					err = m.mark(ctx, t.Root)
				}
				if err != nil {
					return nil, err
				}
			}
		}
		maps.Copy(m.marked, pinned) // last, since mark takes a marked list's chunks to be marked
		return m.marked, nil
	})
}

func blobTrees(ctx context.Context, store journal.Store) iter.Seq2[Tree, error] {
	return func(yield func(Tree, error) bool) {
		for e, err := range journal.Entries(ctx, store, blobPrefix) {
			var t Tree
			if err == nil {
				t, err = DecodeTree(e.Value)
			}
			if !yield(t, err) {
				return
			}
		}
	}
}

type marker struct {
	store  journal.Store
	marked map[journal.Hash]bool
}

// mark adds a chunk and all below it. Of the content it reads only a chunk that is a whole tree.
func (m *marker) mark(ctx context.Context, id journal.Hash) error {
	if m.marked[id] {
		return nil
	}
	stored, err := m.store.Chunk(ctx, id)
	if stored == nil || err != nil {
		return err // another collection has taken it, since its lineage or blob has gone meanwhile
	}
	plain, err := unpack(id, stored, nil)
	if err != nil {
		return err
	}
	if m.marked[id] = true; plain[0] == 0 {
		return nil
	}
	for listed := range slices.Chunk(plain[1:], idSize) {
		if plain[0] == 1 {
			m.marked[journal.Hash(listed)] = true
		} else if err := m.mark(ctx, journal.Hash(listed)); err != nil {
			return err
		}
	}
	return nil
}
