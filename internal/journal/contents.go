package journal

import (
	"context"
	"iter"
)

// Whole is a store whose every chunk and tombstone can be listed too, and so one that can be copied.
type Whole interface {
	Store
	// Chunks returns up to limit chunks in order of id, from the first whose id sorts after the bytes given.
	Chunks(ctx context.Context, after []byte, limit int) ([]Chunk, error)
	// Tombstones returns up to limit tombstones in order of name, from the first after the one given.
	Tombstones(ctx context.Context, after string, limit int) ([]Tombstone, error)
}

// Entry is a key with its value.
type Entry struct {
	Key   string
	Value []byte
}

// AllLineages yields the summaries that q selects, in order of name, reading a page at a time.
func AllLineages(ctx context.Context, s Store, q Query) iter.Seq2[Summary, error] {
	q.Limit = 1024
	return paged(q.Limit, func(last *Summary) ([]Summary, error) {
		page := q
		if last != nil {
			page.After = last.Name
		}
		return s.Lineages(ctx, page)
	})
}

// AllChunks yields every chunk, in order of id.
func AllChunks(ctx context.Context, s Whole) iter.Seq2[Chunk, error] {
	const limit = 64
	return paged(limit, func(last *Chunk) ([]Chunk, error) {
		if last == nil {
			return s.Chunks(ctx, nil, limit)
		}
		return s.Chunks(ctx, last.ID[:], limit)
	})
}

// AllTombstones yields every tombstone, in order of name.
func AllTombstones(ctx context.Context, s Whole) iter.Seq2[Tombstone, error] {
	const limit = 1024
	return paged(limit, func(last *Tombstone) ([]Tombstone, error) {
		if last == nil {
			return s.Tombstones(ctx, "", limit)
		}
		return s.Tombstones(ctx, last.Lineage, limit)
	})
}

// AllEntries yields every key with its value, in order.
func AllEntries(ctx context.Context, s Store) iter.Seq2[Entry, error] { return Entries(ctx, s, "") }

// Entries yields the keys that start with prefix, in order, with their values. One that is removed meanwhile is left out.
func Entries(ctx context.Context, s Store, prefix string) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		keys, err := s.Keys(ctx, prefix)
		if err != nil {
			yield(Entry{}, err)
			return
		}
		for _, key := range keys {
			value, err := s.Get(ctx, key)
			if value == nil && err == nil {
				continue
			}
			if !yield(Entry{key, value}, err) || err != nil {
				return
			}
		}
	}
}

// paged yields the items of each page until one is short. next is given the last item so far, or nil.
func paged[T any](limit int, next func(last *T) ([]T, error)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for last := (*T)(nil); ; {
			page, err := next(last)
			if err != nil {
				yield(*new(T), err)
				return
			}
			for i := range page {
				if last = &page[i]; !yield(*last, nil) {
					return
				}
			}
			if len(page) < limit {
				return
			}
		}
	}
}
