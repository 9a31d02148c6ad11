package sqlite

import (
	"context"
	"database/sql"
	"strings"

	"github.com/tarski/tarski/internal/journal"
)

// Lineage implements journal.Store.
func (s *Store) Lineage(ctx context.Context, name string) (journal.Summary, error) {
	var at located
	err := s.use(ctx, func() (err error) {
		at, err = s.locate(name)
		return err
	})
	return at.Summary, err
}

// locate finds where a lineage ends. A lineage leaves the tail only after it is indexed and among the names, so looking
// in that order cannot miss it.
func (s *Store) locate(name string) (located, error) {
	if at, ok := s.tail.find(name); ok {
		return at, nil
	}
	if used, err := s.mayBeUsed(name); !used || err != nil {
		return located{Summary: journal.Summary{Name: name}}, err
	}
	return s.lookUp(name)
}

// locator returns locate, as of now, for many names. One query finds most of them.
func (s *Store) locator(names []string) func(name string) (located, error) {
	found, indexed := make(map[string]located, len(names)), []string{}
	for _, name := range names {
		if at, ok := s.tail.find(name); ok {
			found[name] = at
		} else {
			indexed = append(indexed, name)
		}
	}
	var sums summer
	// Whatever goes wrong here, locate meets again for the name that it concerns.
	_ = each(s.readers.lineagesNamed, []any{array(indexed)}, func(rows *sql.Rows) (bool, error) {
		if at, err := scanSummary(rows, &sums); err == nil {
			found[at.Name] = at
		}
		return true, nil
	})
	return func(name string) (located, error) {
		if at, ok := found[name]; ok {
			return at, nil
		}
		return s.locate(name)
	}
}

// lookUp finds a name that has been used in the table of lineages, and else its tombstone: it only ever
// moves that way. In a damaged page a search may end at another name's row.
func (s *Store) lookUp(name string) (at located, err error) {
	var sums summer
	err = each(s.readers.lineage, []any{name}, func(rows *sql.Rows) (more bool, err error) {
		at, err = scanSummary(rows, &sums)
		return false, err
	})
	if err != nil || at.Name == name {
		return at, err
	}
	err = each(s.readers.tombstone, []any{name}, func(rows *sql.Rows) (bool, error) {
		t, err := scanTombstone(rows, &sums)
		if err == nil && t.Lineage == name {
			err = &journal.DeletedError{Tombstone: t}
		}
		return false, err
	})
	if err == nil {
		err = s.names.lost(name)
	}
	return located{Summary: journal.Summary{Name: name}}, err
}

func scanSummary(rows *sql.Rows, sums *summer) (located, error) {
	var (
		index     indexRow
		r         summaryRow
		head, sum sql.NullInt64
	)
	if err := index.scan(rows, sums, &head, &r.hash, &r.status, &sum); err != nil {
		return located{}, err
	}
	if !head.Valid {
		return located{}, journal.Corrupt("lineage %q: its last frame is missing", index.name)
	}
	r.name, r.frame, r.head, r.sum = index.name, index.frame, head.Int64, sum.Int64
	return r.decode(sums)
}

// Lineages implements journal.Store.
func (s *Store) Lineages(ctx context.Context, q journal.Query) ([]journal.Summary, error) {
	var found []journal.Summary
	err := s.use(ctx, func() error {
		recent := s.tail.snapshot()
		var sums summer
		from, byName := q.Prefix, q.Only != journal.Waking
		if byName {
			from = max(from, q.After)
		}
		err := each(s.readers.lineages[q.Only], []any{from}, func(rows *sql.Rows) (bool, error) {
			at, err := scanSummary(rows, &sums)
			if err != nil || byName && !strings.HasPrefix(at.Name, q.Prefix) {
				return false, err
			}
			if _, overridden := recent[at.Name]; !overridden && q.Matches(at.Summary) {
				found = append(found, at.Summary)
			}
			return q.Limit <= 0 || len(found) < q.Limit, ctx.Err()
		})
		for _, at := range recent {
			if q.Matches(at.Summary) {
				found = append(found, at.Summary)
			}
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return q.Page(found), nil
}
