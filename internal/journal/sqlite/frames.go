package sqlite

import (
	"context"
	"database/sql"
	"iter"
	"slices"

	"github.com/tarski/tarski/internal/journal"
)

// Frames link backwards, and no index leads from a head to its frame. But ids grow with heads, so a
// long lineage is halved by looking for one of its frames near the middle id. Where it has few
// among those of others, its links are followed instead.
const (
	fewFrames = 2048
	// nearby is how many ids are looked at for a frame of the lineage.
	nearby = 256
)

// mark is a frame's id and its last head.
type mark struct {
	id   int64
	head uint64
}

// reading is one call of Frames. Its methods report whether to go on.
type reading struct {
	*Store
	of    journal.Summary
	yield func(journal.Frame, error) bool
	// after is the last head that is not wanted, or has been yielded.
	after   uint64
	started bool
}

// Frames implements journal.Store. No connection is held while the consumer runs.
func (s *Store) Frames(ctx context.Context, of journal.Summary, after uint64) iter.Seq2[journal.Frame, error] {
	return func(yield func(journal.Frame, error) bool) {
		if of.Tip.Head == 0 {
			return
		}
		var last located
		err := s.use(ctx, func() (err error) {
			last, err = s.locate(of.Name)
			return err
		})
		if r := (reading{Store: s, of: of, yield: yield, after: after}); r.emit(nil, err) {
			r.halve(ctx, mark{}, mark{last.frame, last.Tip.Head})
		}
	}
}

// halve yields the frames through high. Those through low have been dealt with.
func (r *reading) halve(ctx context.Context, low, high mark) bool {
	for high.head > r.after+fewFrames && high.id > low.id+fewFrames {
		middle := mark{id: low.id + (high.id-low.id)/2}
		err := r.use(ctx, func() error {
			return each(r.readers.frameNear, []any{middle.id, middle.id + nearby, r.of.Name}, func(rows *sql.Rows) (bool, error) {
				return false, scan(rows, &middle.id, &middle.head)
			})
		})
		if !r.emit(nil, err) {
			return false
		}
		if middle.head <= low.head || middle.head >= high.head {
			low.id = middle.id
			continue
		}
		if middle.head > r.after && !r.halve(ctx, low, middle) {
			return false
		}
		low = middle
	}
	if r.started && low.head == r.after && uint64(high.id-low.id) < 2*(high.head-low.head) && !r.sweep(ctx, low.id, high.id) {
		return false
	}
	return r.follow(ctx, high.id)
}

// sweep yields the frames between two ids by reading every row there, which is quicker than following
// links if few are others'. It yields none unless the first of them links to the first id.
func (r *reading) sweep(ctx context.Context, after, through int64) bool {
	for start, full := after, true; full; {
		var frames []journal.Frame
		var id, prev int64
		var row frameRow
		size := 0
		err := r.use(ctx, func() error {
			return each(r.readers.framesBetween, []any{after, through, r.of.Name}, func(rows *sql.Rows) (bool, error) {
				err := rows.Scan(&id, &prev, &row.version, &row.first, &row.last, &row.hash, &row.data)
				if err == nil && prev != after && after == start {
					return false, nil
				} else if err != nil || prev != after {
					return false, journal.Corrupt("lineage %q: the row of the log after row %d is malformed, or does not link to it", r.of.Name, after)
				}
				frames, after, size = append(frames, row.frame()), id, size+len(row.data)
				return size < 1<<20, nil
			})
		})
		if slices.Reverse(frames); !r.emit(frames, err) {
			return false
		}
		full = size >= 1<<20
	}
	return true
}

// frameRow is where a frame's columns are scanned.
type frameRow struct {
	version, first, last int64
	hash, data           sql.RawBytes
}

func (row *frameRow) frame() journal.Frame {
	f := journal.Frame{Version: uint8(row.version), First: uint64(row.first), Last: uint64(row.last), Data: slices.Clone(row.data)}
	copy(f.Hash[:], row.hash)
	return f
}

// follow yields the frames through one. It walks back from it to cut them into stretches, then reads those oldest first.
func (r *reading) follow(ctx context.Context, last int64) bool {
	after := r.after
	newest, ends, err := r.cut(ctx, r.of.Name, last, after)
	for _, end := range slices.Backward(ends) {
		var frames []journal.Frame
		err := r.use(ctx, func() (err error) {
			frames, _, err = r.readStretch(r.of.Name, end, after)
			return err
		})
		if !r.emit(frames, err) {
			return false
		}
	}
	return r.emit(newest, err)
}

func (r *reading) emit(newestFirst []journal.Frame, err error) bool {
	if err != nil {
		r.yield(journal.Frame{}, err)
		return false
	}
	for _, f := range slices.Backward(newestFirst) {
		if r.started && f.Last == r.after && f.Data == nil {
			continue // the walk ended with the frame that was yielded last
		}
		if r.after, r.started = max(r.after, f.Last), true; !r.yield(f, nil) || f.Last >= r.of.Tip.Head {
			return false
		}
	}
	return true
}

// cut returns the stretch that ends with a frame, which for most lineages is all of them, and the id of the
// last frame of each earlier one. Both are newest first. A broken link ends the walk, and Read reports the gap.
func (s *Store) cut(ctx context.Context, name string, last int64, after uint64) (newest []journal.Frame, ends []int64, err error) {
	err = s.use(ctx, func() (err error) {
		var end int64
		newest, end, err = s.readStretch(name, last, after)
		for later := last; err == nil && 0 < end && end < later; {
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
	var row frameRow
	err = each(s.readers.stretch, []any{id, int64(after)}, func(rows *sql.Rows) (bool, error) {
		if err := rows.Scan(&earlier, &row.version, &row.first, &row.last, &row.hash, &row.data); err != nil {
			return false, journal.Corrupt("lineage %q: row %d of the log is malformed: %w", name, id, err)
		}
		f := row.frame()
		if frames, id = append(frames, f), earlier; after > 0 && f.Last <= after {
			earlier = 0
		}
		return true, nil
	})
	return frames, earlier, err
}
