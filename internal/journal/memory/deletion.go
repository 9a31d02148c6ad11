package memory

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tarski/tarski/internal/journal"
)

// Delete implements journal.Store.
func (s *Store) Delete(ctx context.Context, deletions []journal.Deletion) error {
	if err := journal.CheckDeletions(deletions); err != nil {
		return err
	}
	var moved []string
	err := s.under(ctx, &s.mu, func() {
		for _, d := range deletions {
			if !s.isAt(d.Lineage, d.Tip) {
				moved = append(moved, d.Lineage)
			}
		}
		if moved == nil {
			for _, d := range deletions {
				s.bury(d)
			}
		}
	})
	if moved != nil {
		return &journal.ConflictError{Lineages: moved}
	}
	return err
}

func (s *Store) bury(d journal.Deletion) {
	s.tombstones[d.Lineage] = d.Tombstone
	delete(s.lineages, d.Lineage)
	delete(s.busy, d.Lineage)
	for _, prefix := range d.Prefixes {
		maps.DeleteFunc(s.values, func(key string, _ []byte) bool { return strings.HasPrefix(key, prefix) })
	}
}

// Remove implements journal.Store.
func (s *Store) Remove(ctx context.Context, keys ...string) error {
	return s.under(ctx, &s.mu, func() {
		for _, key := range keys {
			delete(s.values, key)
		}
	})
}

// Resting implements journal.Store, but goes through every lineage. A cursor is a time, a space and a name.
func (s *Store) Resting(ctx context.Context, q journal.RestQuery) (journal.RestPage, error) {
	order := func(a, b journal.Summary) int {
		return cmp.Or(cmp.Compare(a.Status.Time, b.Status.Time), strings.Compare(a.Name, b.Name))
	}
	var after journal.Summary
	if time, name, ours := strings.Cut(q.Cursor, " "); ours {
		after.Name = name
		after.Status.Time, _ = strconv.ParseInt(time, 10, 64) // anything else is the start
	}
	all, err := s.Lineages(ctx, journal.Query{})
	all = slices.DeleteFunc(all, func(l journal.Summary) bool { return !l.Status.AtRest() || order(l, after) <= 0 })
	slices.SortFunc(all, order)
	page := journal.RestPage{Cursor: q.Cursor}
	for _, l := range all {
		if l.Status.Time >= q.Before {
			page.Next = l.Status.Time
			break
		}
		if page.More = len(page.Lineages) == q.Limit; page.More {
			break
		}
		page.Lineages, page.Cursor = append(page.Lineages, l), fmt.Sprint(l.Status.Time, " ", l.Name)
	}
	return page, err
}

// Collect implements journal.Store.
func (s *Store) Collect(ctx context.Context, mark func() (map[journal.Hash]bool, error)) (removed int, err error) {
	s.collecting.Lock()
	defer s.collecting.Unlock()
	if err := s.under(ctx, &s.mu, func() { s.spared = map[journal.Hash]bool{} }); err != nil {
		return 0, err
	}
	marked, err := mark()
	s.mu.Lock()
	defer s.mu.Unlock()
	before := len(s.chunks)
	maps.DeleteFunc(s.chunks, func(id journal.Hash, _ []byte) bool { return err == nil && !marked[id] && !s.spared[id] })
	s.spared = nil
	return before - len(s.chunks), err
}

// Reclaim implements journal.Store.
func (s *Store) Reclaim(ctx context.Context) error { return s.under(ctx, s.mu.RLocker(), func() {}) }
