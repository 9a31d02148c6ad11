package postgres

import (
	"context"
	"iter"

	"github.com/jackc/pgx/v5"

	"github.com/tarski/tarski/internal/journal"
)

const framePage = "SELECT version, first_head, last_head, hash, data FROM tarski.frames_between($1, $2, $3)"

// Frames implements journal.Store. No connection is held while the consumer runs.
func (s *Store) Frames(ctx context.Context, of journal.Summary) iter.Seq2[journal.Frame, error] {
	return func(yield func(journal.Frame, error) bool) {
		for after := uint64(0); after < of.Tip.Head; {
			page, err := query(ctx, s, scanFrame, framePage, []byte(of.Name), after, of.Tip.Head)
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
				after = max(f.First, f.Last)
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
