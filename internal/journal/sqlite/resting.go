package sqlite

import (
	"context"
	"database/sql"
	"strconv"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/journal"
)

// restingFrames is the most frames that one call of Resting looks at.
const restingFrames = 16384

// Resting implements journal.Store. Frames are in order of commit already, so commits keep no index
// for it: a cursor is a frame's id, and each frame is passed once, when it is old enough.
func (s *Store) Resting(ctx context.Context, q journal.RestQuery) (page journal.RestPage, err error) {
	at, _ := strconv.ParseInt(q.Cursor, 10, 64) // anything else is the start
	err = s.use(ctx, func() error {
		var sums summer
		seen, last := 0, map[string]int64{}
		var names []string
		err := each(s.readers.tail, []any{at}, func(rows *sql.Rows) (bool, error) {
			var r summaryRow
			if err := scan(rows, &r.frame, &r.name, &r.head, &r.hash, &r.status, &r.sum); err != nil {
				return false, err
			}
			f, damage := r.decode(&sums) // whoever reads that lineage is told, and the others go on
			switch time := f.Status.Time; {
			case damage != nil || time > q.Now || !f.Status.AtRest() && time < q.Before:
			case time >= q.Before:
				page.Next = time
				return false, nil
			default:
				if _, known := last[f.Name]; !known {
					names = append(names, f.Name)
				}
				last[f.Name] = time
			}
			at, seen = r.frame, seen+1
			page.More = len(names) == q.Limit || seen == restingFrames
			return !page.More, nil
		})
		locate := s.locator(names)
		for _, name := range names {
			// A later frame may have left the time as it was, and must not put the lineage off.
			switch now, err := locate(name); {
			case err != nil && classify(err).Class == diag.Unavailable:
				return err
			case err == nil && now.Status.AtRest() && now.Status.Time == last[name]:
				page.Lineages = append(page.Lineages, now.Summary)
			}
		}
		return err
	})
	page.Cursor = strconv.FormatInt(at, 10)
	return page, err
}
