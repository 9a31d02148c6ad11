package sqlite

import (
	"context"
	"database/sql"
	"iter"
	"slices"

	"github.com/tarski/tarski/internal/journal"
)

// Frames implements journal.Store. Frames link backwards, so it first walks the lineage to cut it into
// stretches, then reads them oldest first. No connection is held while the consumer runs.
func (s *Store) Frames(ctx context.Context, of journal.Summary, after uint64) iter.Seq2[journal.Frame, error] {
	return func(yield func(journal.Frame, error) bool) {
		if of.Tip.Head == 0 {
			return
		}
		// emit reports whether to go on.
		emit := func(frames []journal.Frame, err error) bool {
			if err != nil {
				yield(journal.Frame{}, err)
				return false
			}
			for _, f := range slices.Backward(frames) {
				if !yield(f, nil) || f.Last >= of.Tip.Head {
					return false
				}
			}
			return true
		}
		newest, ends, err := s.cut(ctx, of.Name, after)
		for _, end := range slices.Backward(ends) {
			var frames []journal.Frame
			err := s.use(ctx, func() (err error) {
				frames, _, err = s.readStretch(of.Name, end, after)
				return err
			})
			if !emit(frames, err) {
				return
			}
		}
		emit(newest, err)
	}
}

// cut returns a lineage's newest stretch, which for most is all of it, and the id of the last frame
// of each earlier one. Both are newest first. A broken link ends the walk, and Read reports the gap.
func (s *Store) cut(ctx context.Context, name string, after uint64) (newest []journal.Frame, ends []int64, err error) {
	err = s.use(ctx, func() error {
		at, err := s.locate(name)
		if err != nil {
			return err
		}
		var end int64
		newest, end, err = s.readStretch(name, at.frame, after)
		for later := at.frame; err == nil && 0 < end && end < later; {
			ends, later = append(ends, end), end
			err = each(s.readers.stretchStart, []any{later, int64(after)}, func(rows *sql.Rows) (bool, error) {
				var earlier sql.NullInt64
				err := scan(rows, &earlier)
				end = earlier.Int64
				return false, err
			})
			if err == nil {
				err = ctx.Err()
			}
		}
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	return newest, ends, nil
}

// readStretch returns the stretch that ends with frame id, newest first, and the id of the frame before it.
func (s *Store) readStretch(name string, id int64, after uint64) (frames []journal.Frame, earlier int64, err error) {
	var (
		version, first, last int64
		hash, data           sql.RawBytes
	)
	err = each(s.readers.stretch, []any{id, int64(after)}, func(rows *sql.Rows) (bool, error) {
		if err := rows.Scan(&earlier, &version, &first, &last, &hash, &data); err != nil {
			return false, journal.Corrupt("lineage %q: row %d of the log is malformed: %w", name, id, err)
		}
		f := journal.Frame{Version: uint8(version), First: uint64(first), Last: uint64(last), Data: slices.Clone(data)}
		copy(f.Hash[:], hash)
		if frames, id = append(frames, f), earlier; after > 0 && f.Last <= after {
			earlier = 0
		}
		return true, nil
	})
	return frames, earlier, err
}
