package sqlite

import (
	"context"
	"database/sql"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/journal"
)

var _ journal.Checker = (*Store)(nil)

// checkStep is how many rows one step of a check covers.
const checkStep = 2048

// Check implements journal.Checker.
func (s *Store) Check(ctx context.Context, rest func(), found func(journal.Damage)) error {
	// Whatever a step fails on as damage is a finding too, and ends only its own part of the check.
	for _, step := range []func() (more bool, err error){
		s.checkPagesOf(ctx, "lineages"), s.checkPagesOf(ctx, "tombstones"), s.checkPagesOf(ctx, "entries"),
		s.checkPagesOf(ctx, "name_blocks"), func() (bool, error) { return false, s.readNames(ctx, func([]byte) {}) },
		s.checkSummaries(ctx, found), s.checkStarts(ctx, found),
	} {
		for more := true; more; rest() {
			err := s.use(ctx, func() (err error) {
				more, err = step()
				return err
			})
			if ctx.Err() != nil { // a step that was interrupted has found nothing
				return ctx.Err()
			}
			if diag.Code(err) == "store.corrupt" {
				more = false
				found(journal.Damage{Err: err})
			} else if err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *Store) checkPagesOf(ctx context.Context, table string) func() (bool, error) {
	return func() (bool, error) { return false, s.checkPages(ctx, "integrity_check", table) }
}

// checkPages is checkTable as a long read, for which commits do not wait.
func (s *Store) checkPages(ctx context.Context, pragma, table string) error {
	s.writer.copying.Add(1)
	defer s.writer.copying.Add(-1)
	return checkTable(ctx, s.readers.db, pragma, table)
}

// checkSummaries reads each row of the index with the summary that it leads to.
func (s *Store) checkSummaries(ctx context.Context, found func(journal.Damage)) func() (bool, error) {
	var sums summer
	var after string
	return func() (bool, error) {
		from, seen := after, 0
		err := s.query(ctx, summaries("", "name > ? ORDER BY name LIMIT ?"), []any{from, checkStep}, func(rows *sql.Rows) error {
			var skipped any
			if err := scan(rows, &after, &skipped, &skipped, &skipped, &skipped, &skipped, &skipped, &skipped, &skipped); err != nil {
				return err
			}
			if _, err := scanSummary(rows, &sums); err != nil && ctx.Err() == nil {
				found(journal.Damage{Lineage: after, Err: err})
			}
			seen++
			return nil
		})
		return seen == checkStep && after > from, err
	}
}

// strayStarts selects, of some indexed frames, each that begins a log and that the index does not lead
// back to, and whether its name is in the index at all. If it is, a link is broken or the name was used again.
const strayStarts = `
	SELECT lineage, EXISTS (SELECT 1 FROM lineages WHERE name = f.lineage) FROM frames f
	WHERE id > ?1 AND id <= min(?2, (SELECT frame FROM indexed)) AND prev = 0
	AND NOT EXISTS (SELECT 1 FROM tombstones WHERE name = f.lineage)
	AND id IS NOT (
		WITH RECURSIVE back(id, earlier) AS (
			SELECT id, prev FROM lineages CROSS JOIN frames ON id = frame WHERE name = f.lineage
			UNION ALL SELECT g.id, g.prev FROM back CROSS JOIN frames g ON g.id = earlier WHERE earlier < back.id
		) SELECT min(id) FROM back
	)`

// checkStarts goes through the frames that there are when it is made.
func (s *Store) checkStarts(ctx context.Context, found func(journal.Damage)) func() (bool, error) {
	s.tail.mu.RLock()
	defer s.tail.mu.RUnlock()
	at, last := int64(0), s.tail.indexed
	return func() (bool, error) {
		at += checkStep
		return at < last, s.query(ctx, strayStarts, []any{at - checkStep, at}, func(rows *sql.Rows) error {
			var d journal.Damage
			var indexed bool
			if err := scan(rows, &d.Lineage, &indexed); err != nil {
				return err
			}
			if indexed {
				d.Err = journal.Corrupt("lineage %q: its last frame does not lead back to its first", d.Lineage)
			} else {
				d.Err = journal.Corrupt("lineage %q: it has a log, and the index of lineages has lost it", d.Lineage)
			}
			found(d)
			return nil
		})
	}
}

// query is each for a statement that is rare, and that follows whole logs and so may have to be interrupted.
func (s *Store) query(ctx context.Context, query string, args []any, visit func(*sql.Rows) error) error {
	rows, err := s.readers.db.QueryContext(ctx, query, args...)
	if err != nil {
		return err
	}
	return eachRow(rows, func(rows *sql.Rows) (bool, error) { return true, visit(rows) })
}
