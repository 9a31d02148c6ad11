package postgres

import (
	"context"
	"iter"

	"github.com/jackc/pgx/v5"

	"github.com/tarski/tarski/internal/journal"
)

const (
	framePage = "SELECT version, first_head, last_head, hash, data FROM tarski.frames_between($1, $2, $3)"
	// frameBefore selects the last frame that ends at or before a head.
	frameBefore = `SELECT version, first_head, last_head, hash, NULL::bytea FROM tarski.frames
		WHERE lineage = $1 AND first_head <= $2 AND last_head <= $2 ORDER BY first_head DESC LIMIT 1`
)

// Frames implements journal.Store. No connection is held while the consumer runs.
func (s *Store) Frames(ctx context.Context, of journal.Summary, after uint64) iter.Seq2[journal.Frame, error] {
	return func(yield func(journal.Frame, error) bool) {
		var at uint64
		if after > 0 {
			before, err := query(ctx, s, scanFrame, frameBefore, []byte(of.Name), after)
			if err != nil {
				yield(journal.Frame{}, err)
				return
			}
			for _, f := range before {
				if at = f.Last; !yield(f, nil) {
					return
				}
			}
		}
		for at < of.Tip.Head {
			page, err := query(ctx, s, scanFrame, framePage, []byte(of.Name), at, of.Tip.Head)
			if err != nil {
				yield(journal.Frame{}, err)
			}
			if len(page) == 0 {
				return // Read reports the gap
			}
			for _, f := range page {
				if !yield(f, nil) {
					return
				}
				at = max(f.First, f.Last)
			}
		}
	}
}

func scanFrame(row pgx.CollectableRow) (f journal.Frame, err error) {
	var (
		version, first, last int64
		hash                 []byte
	)
	err = row.Scan(&version, &first, &last, &hash, &f.Data)
	f.Version, f.First, f.Last = uint8(version), uint64(first), uint64(last)
	copy(f.Hash[:], hash)
	return f, err
}
