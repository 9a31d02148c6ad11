package sqlite

import (
	"context"
	"database/sql"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/tarski/tarski/internal/journal"
)

// The tail is indexed when it reaches either size. The first bounds its memory and the pause that
// indexing makes in one commit, the second what Open reads after a crash.
const (
	tailLineages = 2048
	tailFrames   = 16384
	maxWorking   = 1 << 16
)

// tail is the frames that the table of lineages does not cover yet. Only the writer changes it, after a
// commit, so the writer reads it without the mutex.
type tail struct {
	// stale is set by a commit that may or may not have landed. The tail must then be read again.
	stale atomic.Bool
	// The tail is the frames after indexed, up to last.
	indexed, last int64
	// begun has at least the lineages whose first frame is in the tail.
	begun []string

	mu sync.RWMutex
	// recent has the summary of each lineage with a frame in the tail.
	recent map[string]located
	// earlier is the tail before this one. It is indexed, and only saves busy lineages a query.
	earlier map[string]located
	// working does the same for lineages that were active when they were indexed, and so will be written again.
	working map[string]located
}

func (t *tail) find(name string) (located, bool) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	at, ok := t.recent[name]
	if !ok {
		at, ok = t.earlier[name]
	}
	if !ok {
		at, ok = t.working[name]
	}
	return at, ok
}

func (t *tail) snapshot() map[string]located {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return maps.Clone(t.recent)
}

// full reports whether a commit of n more frames should also index the tail.
func (t *tail) full(n int) bool {
	return len(t.recent)+n > tailLineages || t.last+int64(n)-t.indexed > tailFrames
}

// extend adds writes that have landed, and starts a new tail if they were indexed with it.
func (t *tail) extend(writes []journal.Write, indexed bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for i := range writes {
		t.last++
		t.recent[writes[i].Lineage] = located{Summary: writes[i].Summary(), frame: t.last}
	}
	t.begun = appendBegun(t.begun, writes)
	if indexed {
		t.begun = t.begun[:0]
		for name, at := range t.earlier {
			if delete(t.working, name); at.Status.Active && len(t.working) < maxWorking {
				t.working[name] = at
			}
		}
		clear(t.earlier)
		t.recent, t.earlier, t.indexed = t.earlier, t.recent, t.last
	}
}

func appendBegun(names []string, writes []journal.Write) []string {
	for i := range writes {
		if writes[i].Prev.Head == 0 {
			names = append(names, writes[i].Lineage)
		}
	}
	return names
}

// index brings the tables of lineages and names up to date with the tail, and with the writes of the open transaction.
func (s *Store) index(writes []journal.Write) (enrolment, error) {
	w, t := s.writer, &s.tail
	rows := make([]indexRow, 0, len(t.recent)+len(writes))
	written := make(map[string]bool, len(writes))
	for i := range writes {
		written[writes[i].Lineage] = true
		rows = append(rows, indexRow{name: writes[i].Lineage, frame: t.last + int64(i) + 1, flags: writes[i].Status.Flags(), wake: writes[i].Status.Wake})
	}
	for name, at := range t.recent {
		if !written[name] {
			rows = append(rows, indexRow{name: name, frame: at.frame, flags: at.Status.Flags(), wake: at.Status.Wake})
		}
	}
	// In order, so that each page of the table is visited once.
	slices.SortFunc(rows, func(a, b indexRow) int { return strings.Compare(a.name, b.name) })
	err := w.insert(&w.lineages, len(rows), func(args []any, i int) []any {
		r := rows[i]
		return append(args, r.name, r.frame, r.flags, r.wake, r.checksum(&w.summer))
	})
	if err != nil {
		return enrolment{}, err
	}
	mark := indexRow{frame: t.last + int64(len(writes))}
	if err := w.exec("UPDATE indexed SET frame = ?, sum = ?", mark.frame, mark.checksum(&w.summer)); err != nil {
		return enrolment{}, err
	}
	return s.enrol(appendBegun(t.begun, writes))
}

// fold indexes the tail in a transaction of its own.
func (s *Store) fold() error {
	err := s.enrolling(func() (enrolment, error) { return s.index(nil) })
	if err == nil {
		s.tail.extend(nil, true)
	}
	return err
}

// loadTail reads the tail and the names from the file. The caller is the only writer.
func (s *Store) loadTail(ctx context.Context) error {
	var sums summer
	var namesSum int64
	mark := indexRow{sum: -1}
	err := each(s.readers.indexed, nil, func(rows *sql.Rows) (bool, error) {
		return false, scan(rows, &mark.frame, &mark.sum, &namesSum)
	})
	if err == nil {
		err = mark.check(&sums)
	}
	if err != nil {
		return err
	}

	recent, last := map[string]located{}, mark.frame
	err = each(s.readers.tail, []any{mark.frame}, func(rows *sql.Rows) (bool, error) {
		var r summaryRow
		if err := scan(rows, &r.frame, &r.name, &r.head, &r.hash, &r.status, &r.sum); err != nil {
			return false, err
		}
		if last++; r.frame != last {
			return false, journal.Corrupt("row %d of the log is missing", last)
		}
		at, err := r.decode(&sums)
		if err != nil {
			return false, err
		}
		recent[at.Name] = at
		return true, ctx.Err()
	})
	if err != nil {
		return err
	}

	switch {
	case s.names.set != nil && s.names.sum == namesSum:
	case namesSum == unlisted:
		err = s.relistNames(ctx, namesSum)
	default:
		err = s.loadNames(ctx, namesSum)
	}
	if err != nil {
		return err
	}
	t := &s.tail
	t.mu.Lock()
	defer t.mu.Unlock()
	t.indexed, t.last, t.recent, t.earlier = mark.frame, last, recent, map[string]located{}
	t.working, t.begun = map[string]located{}, slices.Collect(maps.Keys(recent))
	t.stale.Store(false)
	return nil
}
