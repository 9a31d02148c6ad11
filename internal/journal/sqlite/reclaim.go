package sqlite

import (
	"context"
	"database/sql"

	"github.com/tarski/tarski/internal/journal"
)

// One transaction removes this many chunks at most, or gives back this many pages.
const (
	collectChunks = 128
	vacuumPages   = "256"
)

// Collect implements journal.Store. No other process writes, so the chunks to spare are noted in memory,
// under the lock that both storing and removing take.
func (s *Store) Collect(ctx context.Context, mark func() (map[journal.Hash]bool, error)) (removed int, err error) {
	if err := s.collecting.Acquire(ctx, 1); err != nil {
		return 0, err
	}
	defer s.collecting.Release(1)
	s.spare(map[journal.Hash]bool{})
	defer s.spare(nil)
	marked, err := mark()
	for after, more := []byte{}, true; more && err == nil; {
		var unmarked []journal.Hash
		err = s.use(ctx, func() error {
			return each(s.readers.chunkIDs, []any{after}, func(rows *sql.Rows) (bool, error) {
				var id journal.Hash
				err := scan(rows, &after)
				if copy(id[:], after); !marked[id] {
					unmarked = append(unmarked, id)
				}
				return len(unmarked) < collectChunks, err
			})
		})
		if more = len(unmarked) == collectChunks; err != nil || unmarked == nil {
			break
		}
		err = s.change(ctx, func(w *writer) (err error) {
			for _, id := range unmarked {
				if err == nil && !w.spared[id] {
					removed, err = removed+1, w.exec("DELETE FROM chunks WHERE id = ?", id[:])
				}
			}
			return err
		})
	}
	return removed, err
}

func (s *Store) spare(chunks map[journal.Hash]bool) {
	s.writing.Lock()
	defer s.writing.Unlock()
	s.writer.spared = chunks
}

// Reclaim implements journal.Store. It finishes the removal of long lineages, cuts the free pages off
// the file, and empties the WAL, which has earlier versions of pages.
func (s *Store) Reclaim(ctx context.Context) error {
	for _, step := range []func(*writer) (more bool, err error){(*writer).shredRemains, (*writer).vacuum} {
		for more := true; more; {
			err := s.change(ctx, func(w *writer) (err error) {
				more, err = step(w)
				return err
			})
			if err != nil {
				return err
			}
		}
	}
	return s.use(ctx, func() error {
		return s.write(ctx, func() error {
			var err error
			inUse := s.writer.copying.Load() > 0 // commits would wait for that in vain
			if !inUse {
				inUse, err = s.writer.checkpoint("TRUNCATE")
			}
			if inUse {
				return journal.Unavailable("a long read, such as a backup, keeps deleted bytes in the write-ahead log").
					WithHint("run `tarski store prune` when it has ended")
			}
			return err
		})
	})
}

func (w *writer) shredRemains() (more bool, err error) {
	var chains []chain
	const take = "DELETE FROM remains WHERE frame IN (SELECT frame FROM remains LIMIT 256) RETURNING frame, lineage"
	err = w.each(take, nil, func(rows *sql.Rows) (bool, error) {
		var c chain
		err := scan(rows, &c.frame, &c.lineage)
		chains = append(chains, c)
		return true, err
	})
	if err != nil || chains == nil {
		return false, err
	}
	return true, w.shred(chains)
}

func (w *writer) vacuum() (more bool, err error) {
	// It yields a row for each page.
	err = w.each("PRAGMA incremental_vacuum("+vacuumPages+")", nil, func(*sql.Rows) (bool, error) {
		more = true
		return true, nil
	})
	return more, err
}
