// Package memory is a journal.Store that keeps everything in the process, for fixtures, plans and tests.
// It touches no disk, so nothing in it outlives Close.
package memory

import (
	"context"
	"iter"
	"maps"
	"slices"
	"sort"
	"strings"
	"sync"

	"github.com/tarski/tarski/internal/journal"
)

// Store implements journal.Store.
type Store struct {
	mu       sync.RWMutex
	closed   bool
	lineages map[string]lineage
	values   map[string][]byte
	chunks   map[journal.Hash][]byte
	// busy holds the names that some filter other than All selects.
	busy       map[string]struct{}
	tombstones map[string]journal.Tombstone

	// collecting admits one collection at a time. While there is one, spared has the chunks stored since it began.
	collecting sync.Mutex
	spared     map[journal.Hash]bool
}

type lineage struct {
	summary journal.Summary
	// frames only grows, so a reader may keep a prefix of it without the lock.
	frames []journal.Frame
}

// New returns an empty store.
func New() *Store {
	return &Store{
		lineages: map[string]lineage{}, values: map[string][]byte{}, chunks: map[journal.Hash][]byte{}, busy: map[string]struct{}{},
		tombstones: map[string]journal.Tombstone{},
	}
}

// under runs fn holding lock, unless the store is closed or ctx is done.
func (s *Store) under(ctx context.Context, lock sync.Locker, fn func()) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	lock.Lock()
	defer lock.Unlock()
	if s.closed {
		return journal.Closed()
	}
	fn()
	return nil
}

// Append implements journal.Store.
func (s *Store) Append(ctx context.Context, writes []journal.Write) error {
	if err := journal.CheckWrites(writes); err != nil {
		return err
	}
	var moved []string
	err := s.under(ctx, &s.mu, func() {
		for _, w := range writes {
			if !s.isAt(w.Lineage, w.Prev) {
				moved = append(moved, w.Lineage)
			}
		}
		if moved == nil {
			for _, w := range writes {
				s.write(w)
			}
		}
	})
	if moved != nil {
		return &journal.ConflictError{Lineages: moved}
	}
	return err
}

func (s *Store) isAt(name string, tip journal.Tip) bool {
	_, deleted := s.tombstones[name]
	return !deleted && s.lineages[name].summary.Tip == tip
}

func (s *Store) write(w journal.Write) {
	s.keep(w.Chunks)
	w.Frame.Data = slices.Clone(w.Frame.Data)
	s.lineages[w.Lineage] = lineage{summary: w.Summary(), frames: append(s.lineages[w.Lineage].frames, w.Frame)}
	delete(s.busy, w.Lineage)
	for only := journal.Active; only <= journal.Waking; only++ {
		if only.Matches(w.Status) {
			s.busy[w.Lineage] = struct{}{}
		}
	}
}

// Lineage implements journal.Store.
func (s *Store) Lineage(ctx context.Context, name string) (found journal.Summary, err error) {
	var gone journal.Tombstone
	err = s.under(ctx, s.mu.RLocker(), func() { found, gone = s.lineages[name].summary, s.tombstones[name] })
	if found.Name = name; gone.Lineage != "" {
		err = &journal.DeletedError{Tombstone: gone}
	}
	return found, err
}

// Lineages implements journal.Store.
func (s *Store) Lineages(ctx context.Context, q journal.Query) (found []journal.Summary, err error) {
	err = s.under(ctx, s.mu.RLocker(), func() {
		names := maps.Keys(s.busy)
		if q.Only == journal.All {
			names = maps.Keys(s.lineages)
		}
		for name := range names {
			if summary := s.lineages[name].summary; q.Matches(summary) {
				found = append(found, summary)
			}
		}
	})
	return q.Page(found), err
}

// Frames implements journal.Store.
func (s *Store) Frames(ctx context.Context, of journal.Summary, after uint64) iter.Seq2[journal.Frame, error] {
	return func(yield func(journal.Frame, error) bool) {
		var frames []journal.Frame
		if err := s.under(ctx, s.mu.RLocker(), func() { frames = s.lineages[of.Name].frames }); err != nil {
			yield(journal.Frame{}, err)
			return
		}
		skipped := sort.Search(len(frames), func(i int) bool { return frames[i].Last > after })
		for _, f := range frames[max(0, skipped-1):] {
			if f.Last <= after {
				f.Data = nil
			}
			f.Data = slices.Clone(f.Data)
			if f.First > of.Tip.Head || !yield(f, nil) {
				return
			}
		}
	}
}

// Get implements journal.Store.
func (s *Store) Get(ctx context.Context, key string) (value []byte, err error) {
	err = s.under(ctx, s.mu.RLocker(), func() { value = slices.Clone(s.values[key]) })
	return value, err
}

// Put implements journal.Store.
func (s *Store) Put(ctx context.Context, key string, value []byte) error {
	return s.PutChunks(ctx, nil, journal.Entry{Key: key, Value: value})
}

// Keys implements journal.Store.
func (s *Store) Keys(ctx context.Context, prefix string) (keys []string, err error) {
	err = s.under(ctx, s.mu.RLocker(), func() {
		for key := range s.values {
			if strings.HasPrefix(key, prefix) {
				keys = append(keys, key)
			}
		}
	})
	slices.Sort(keys)
	return keys, err
}

// FirstKey implements journal.Store.
func (s *Store) FirstKey(ctx context.Context, prefix string) (string, error) {
	keys, err := s.Keys(ctx, prefix)
	if len(keys) == 0 {
		return "", err
	}
	return keys[0], nil
}

// PutChunks implements journal.Store.
func (s *Store) PutChunks(ctx context.Context, chunks []journal.Chunk, entries ...journal.Entry) error {
	if err := journal.CheckChunks(chunks, entries...); err != nil {
		return err
	}
	return s.under(ctx, &s.mu, func() {
		s.keep(chunks)
		for _, e := range entries {
			s.values[e.Key] = append([]byte{}, e.Value...)
		}
	})
}

func (s *Store) keep(chunks []journal.Chunk) {
	for _, c := range chunks {
		if s.chunks[c.ID] = slices.Clone(c.Data); s.spared != nil {
			s.spared[c.ID] = true
		}
	}
}

// Chunk implements journal.Store.
func (s *Store) Chunk(ctx context.Context, id journal.Hash) (data []byte, err error) {
	err = s.under(ctx, s.mu.RLocker(), func() { data = slices.Clone(s.chunks[id]) })
	return data, err
}

// Close implements journal.Store.
func (s *Store) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	return nil
}
