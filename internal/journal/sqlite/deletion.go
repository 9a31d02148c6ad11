package sqlite

import (
	"context"
	"database/sql"
	"encoding/json"
	"slices"

	"github.com/tarski/tarski/internal/journal"
)

// Delete implements journal.Store. Frames past what one transaction should remove are left for Reclaim.
func (s *Store) Delete(ctx context.Context, deletions []journal.Deletion) error {
	if err := journal.CheckDeletions(deletions); err != nil {
		return err
	}
	return s.use(ctx, func() error {
		return s.write(ctx, func() error { return s.delete(deletions) })
	})
}

func (s *Store) delete(deletions []journal.Deletion) error {
	names := make([]string, len(deletions))
	for i, d := range deletions {
		names[i] = d.Lineage
	}
	var chains []chain
	var moved, unused []string
	locate := s.locator(names)
	for _, d := range deletions {
		switch at, err := locate(d.Lineage); {
		case journal.IsDeleted(err), err == nil && at.Tip != d.Tip:
			moved = append(moved, d.Lineage)
		case err != nil:
			return err
		case at.frame == 0:
			unused = append(unused, d.Lineage)
		default:
			chains = append(chains, chain{at.frame, d.Lineage})
		}
	}
	if moved != nil {
		return &journal.ConflictError{Lineages: moved}
	}
	if err := s.forget(chains); err != nil {
		return err
	}
	return s.enrolling(func() (enrolment, error) {
		if err := s.writer.bury(names, deletions); err != nil {
			return enrolment{}, err
		}
		if err := s.writer.shred(chains); err != nil {
			return enrolment{}, err
		}
		return s.enrol(unused)
	})
}

// forget takes lineages out of the tail before they are deleted. So the tail never has a gap, the next
// frame's id follows indexed.frame whatever is removed, and readers learn of the deletion as it lands.
func (s *Store) forget(chains []chain) error {
	t := &s.tail
	if slices.ContainsFunc(chains, func(c chain) bool { return c.frame > t.indexed }) {
		if err := s.fold(); err != nil {
			return err
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, c := range chains {
		delete(t.earlier, c.lineage)
		delete(t.working, c.lineage)
	}
	return nil
}

func (w *writer) bury(names []string, deletions []journal.Deletion) error {
	prefixes := []string{}
	for _, d := range deletions {
		prefixes = append(prefixes, d.Prefixes...)
	}
	if err := w.exec("DELETE FROM lineages WHERE name IN (SELECT value FROM json_each(?))", array(names)); err != nil {
		return err
	}
	// UTF-8 has no byte 0xff.
	const keys = "SELECT e.rowid FROM json_each(?) p CROSS JOIN entries e ON e.key >= p.value AND e.key < p.value || x'ff'"
	if err := w.exec("DELETE FROM entries WHERE rowid IN ("+keys+")", array(prefixes)); err != nil {
		return err
	}
	return w.insert(&w.tombstones, len(deletions), func(args []any, i int) []any {
		t := deletions[i].Tombstone
		return append(args, t.Lineage, t.Time, t.Actor, tombstoneSum(t, &w.summer))
	})
}

// array is how a statement takes many values at once.
func array[T string | int64](values []T) string {
	text, _ := json.Marshal(values) // text and numbers always encode
	return string(text)
}

// chain is the frames of a deleted lineage, by the last of them.
type chain struct {
	frame   int64
	lineage string
}

// One transaction removes about this much, so that a commit does not wait long for it.
const (
	shredFrames = 4096
	shredBytes  = 4 << 20
)

// chained walks back along several chains in step. Links have no checksum, so one that leads out of
// its lineage, or forward, is not followed.
const chained = `
	WITH RECURSIVE back(place, id, earlier, lineage, size) AS (
		SELECT j.key, f.id, f.prev, f.lineage, length(f.data) FROM json_each(?1) j
		CROSS JOIN frames f ON f.id = j.value ->> 0 AND f.lineage = j.value ->> 1
		UNION ALL
		SELECT place, f.id, f.prev, f.lineage, length(f.data) FROM back
		CROSS JOIN frames f ON f.id = earlier AND f.lineage = back.lineage WHERE earlier < back.id
	) SELECT place, id, earlier, size FROM back`

// shred removes the frames of chains, newest first, and notes in remains what it had no time for.
func (w *writer) shred(chains []chain) error {
	starts := make([][2]any, len(chains))
	for i, c := range chains {
		starts[i] = [2]any{c.frame, c.lineage}
	}
	text, _ := json.Marshal(starts) // text and numbers always encode
	ids, bytes, room := []int64{}, 0, true
	err := w.each(chained, []any{string(text)}, func(rows *sql.Rows) (bool, error) {
		var place, size int
		var id, earlier int64
		err := scan(rows, &place, &id, &earlier, &size)
		chains[place].frame, ids, bytes = earlier, append(ids, id), bytes+size
		room = len(ids) < shredFrames && bytes < shredBytes
		return room, err
	})
	for _, c := range chains {
		if err == nil && !room && c.frame != 0 {
			err = w.exec("INSERT OR IGNORE INTO remains VALUES (?, ?)", c.frame, c.lineage)
		}
	}
	if err != nil {
		return err
	}
	return w.exec("DELETE FROM frames WHERE id IN (SELECT value FROM json_each(?))", array(ids))
}

const tombstoneColumns = "name, time, actor, sum"

func tombstoneSum(t journal.Tombstone, s *summer) int64 {
	return s.sum(t.Lineage, []int64{t.Time}, []byte(t.Actor))
}

func scanTombstone(rows *sql.Rows, sums *summer) (t journal.Tombstone, err error) {
	var sum int64
	if err = scan(rows, &t.Lineage, &t.Time, &t.Actor, &sum); err == nil && sum != tombstoneSum(t, sums) {
		err = journal.Corrupt("the tombstone of %q fails its checksum", t.Lineage)
	}
	return t, err
}

// Tombstones implements journal.Whole.
func (s *Store) Tombstones(ctx context.Context, after string, limit int) (found []journal.Tombstone, err error) {
	err = s.use(ctx, func() error {
		var sums summer
		return each(s.readers.tombstones, []any{after}, func(rows *sql.Rows) (bool, error) {
			t, err := scanTombstone(rows, &sums)
			found = append(found, t)
			return len(found) < limit, err
		})
	})
	return found, err
}
