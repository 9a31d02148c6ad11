package postgres

import (
	"context"
	"iter"

	"github.com/jackc/pgx/v5"

	"github.com/tarski/tarski/internal/journal"
)

// framePage selects up to 1,024 frames, and stops after the one that brings them to 4 MiB.
const framePage = `
	SELECT version, first_head, last_head, hash, data FROM (
		SELECT *, sum(length(data)) OVER (ORDER BY first_head ROWS UNBOUNDED PRECEDING) - length(data) AS before
		FROM tarski.frames WHERE lineage = $1 AND first_head > $2 AND first_head <= $3
	) page WHERE before < 4 << 20 ORDER BY first_head`

// Frames implements journal.Store. No connection is held while the consumer runs.
func (s *Store) Frames(ctx context.Context, of journal.Summary) iter.Seq2[journal.Frame, error] {
	return func(yield func(journal.Frame, error) bool) {
		for after := uint64(0); after < of.Tip.Head; {
			// A range of heads bounds the work whatever plan the server picks, as a LIMIT would not.
			page, err := query(ctx, s, scanFrame, framePage, []byte(of.Name), after, min(after+1024, of.Tip.Head))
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
