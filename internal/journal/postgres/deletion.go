package postgres

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/tarski/tarski/internal/journal"
)

// Delete implements journal.Store.
func (s *Store) Delete(ctx context.Context, deletions []journal.Deletion) error {
	return s.DeleteUnder(ctx, deletions, nil)
}

// DeleteUnder implements journal.Shared.
func (s *Store) DeleteUnder(ctx context.Context, deletions []journal.Deletion, leases []journal.Lease) error {
	if err := journal.CheckDeletions(deletions); err != nil {
		return err
	}
	prefixes := [][]byte{}
	for _, d := range deletions {
		prefixes = append(prefixes, column(d.Prefixes, func(prefix string) []byte { return []byte(prefix) })...)
	}
	shards, epochs := leaseColumns(leases)
	// Rows are locked in no set order. If that crosses a commit, the timeout on locks has one try again.
	err := s.commit(ctx, s.general, []statement{exec("SELECT tarski.bury(tarski.stale($1, $2), $3, $4, $5, $6, $7, $8)", shards, epochs,
		column(deletions, func(d journal.Deletion) []byte { return []byte(d.Lineage) }),
		column(deletions, func(d journal.Deletion) int64 { return int64(d.Tip.Head) }),
		column(deletions, func(d journal.Deletion) []byte { return d.Tip.Hash[:] }),
		column(deletions, func(d journal.Deletion) int64 { return d.Time }),
		column(deletions, func(d journal.Deletion) []byte { return []byte(d.Actor) }), prefixes)})
	places := movedIn(err)
	if places == nil {
		return err
	}
	slices.Sort(places)
	return &journal.ConflictError{Lineages: column(places, func(i int) string { return deletions[i].Lineage })}
}

// Tombstones implements journal.Whole.
func (s *Store) Tombstones(ctx context.Context, after string, limit int) ([]journal.Tombstone, error) {
	return query(ctx, s, scanTombstone, selectTombstones+" WHERE name > $1 ORDER BY name LIMIT $2", []byte(after), limit)
}

// Resting implements journal.Store. A cursor is a time, a space and a name.
func (s *Store) Resting(ctx context.Context, q journal.RestQuery) (journal.RestPage, error) {
	time, name, ours := strings.Cut(q.Cursor, " ")
	after, err := strconv.ParseInt(time, 10, 64)
	if !ours || err != nil {
		after = math.MinInt64
	}
	// Those that are old enough, and then the first that is not.
	const resting = selectSummaries + "tarski.lineages WHERE rested IS NOT NULL AND "
	const next = "(" + resting + "(rested, name) > ($1, $2) AND rested < $3 ORDER BY rested, name LIMIT $4) UNION ALL (" +
		resting + "rested >= $3 ORDER BY rested, name LIMIT 1) ORDER BY time, name LIMIT $4"
	found, err := query(ctx, s, scanRow, next, after, []byte(name), q.Before, q.Limit)
	page := journal.RestPage{Cursor: q.Cursor, More: len(found) == q.Limit}
	for _, l := range found {
		if l.fault != nil { // whoever reads that lineage is told, and the others go on
			continue
		}
		if l.Status.Time >= q.Before {
			page.Next, page.More = l.Status.Time, false
			break
		}
		page.Lineages, page.Cursor = append(page.Lineages, l.Summary), fmt.Sprint(l.Status.Time, " ", l.Name)
	}
	page.More = page.More && len(page.Lineages) > 0
	return page, err
}

// Collect implements journal.Store. It begins a new epoch once the writes of chunks that are under way
// have landed, so mark sees those. Every later write, on any node, gives its chunks that epoch or a later
// one. If it meets the removal of one, it waits and then stores the chunk anew.
func (s *Store) Collect(ctx context.Context, mark func() (map[journal.Hash]bool, error)) (removed int, err error) {
	var epoch int64
	begin := exec("UPDATE tarski.collection SET epoch = epoch + 1 RETURNING epoch")
	begin.read = func(results pgx.BatchResults) error { return results.QueryRow().Scan(&epoch) }
	if err := s.commit(ctx, s.general, []statement{exec("SELECT pg_advisory_xact_lock(" + epochLock + ")"), begin}); err != nil {
		return 0, err
	}
	marked, err := mark()
	if err != nil {
		return 0, err
	}
	for after := []byte{}; ; {
		ids, err := query(ctx, s, pgx.RowTo[[]byte], "SELECT id FROM tarski.chunks WHERE id > $1 ORDER BY id LIMIT 512", after)
		if err != nil || len(ids) == 0 {
			return removed, err
		}
		after = ids[len(ids)-1]
		if ids = slices.DeleteFunc(ids, func(id []byte) bool { return len(id) != len(journal.Hash{}) || marked[journal.Hash(id)] }); len(ids) == 0 {
			continue
		}
		count, err := s.removeChunks(ctx, ids, epoch)
		if removed += count; err != nil {
			return removed, err
		}
	}
}

func (s *Store) removeChunks(ctx context.Context, ids [][]byte, epoch int64) (count int, err error) {
	remove := exec(`DELETE FROM tarski.chunks WHERE id = ANY (array(
		SELECT id FROM tarski.chunks WHERE id = ANY ($1) AND epoch < $2 FOR UPDATE SKIP LOCKED))`, ids, epoch)
	remove.read = func(results pgx.BatchResults) error {
		tag, err := results.Exec()
		count = int(tag.RowsAffected())
		return err
	}
	err = s.commit(ctx, s.general, []statement{remove})
	return count, err
}

// Reclaim implements journal.Store. Autovacuum does the work.
func (s *Store) Reclaim(ctx context.Context) error { return ctx.Err() }
