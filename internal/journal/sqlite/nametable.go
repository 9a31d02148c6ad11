package sqlite

import (
	"bytes"
	"context"
	"database/sql"
	"hash/crc32"
	"slices"

	"github.com/tarski/tarski/internal/journal"
)

// unlisted is the sum of the table of names in an older store that has just been migrated.
const unlisted = -1

// insertNames adds hashes to a table of names that has the given sum, and returns its new sum.
func (w *writer) insertNames(sum int64, hashes []byte) (int64, error) {
	if len(hashes) == 0 {
		return sum, nil
	}
	for row := range slices.Chunk(hashes, 4096*hashSize) {
		if err := w.exec("INSERT INTO names (hashes) VALUES (?)", row); err != nil {
			return 0, err
		}
	}
	sum = int64(crc32.Update(uint32(sum), castagnoli, hashes))
	return sum, w.exec("UPDATE indexed SET names_sum = ?", sum)
}

// readNames fails unless what it gave to visit is the whole table of names.
func (s *Store) readNames(ctx context.Context, visit func(hashes []byte)) error {
	var crc uint32
	sum := int64(unlisted)
	err := s.query(ctx, "SELECT names_sum, hashes FROM indexed LEFT JOIN names", nil, func(rows *sql.Rows) error {
		var hashes sql.RawBytes
		err := scan(rows, &sum, &hashes)
		crc = crc32.Update(crc, castagnoli, hashes)
		visit(hashes)
		return err
	})
	if err == nil && sum != int64(crc) {
		return journal.Corrupt("the table of names fails its checksum")
	}
	return err
}

// loadNames reads the table of names, which has the given sum. The caller is the only writer.
//
// One that is damaged is left so, to be reported: deleting its rows could free another table's pages.
func (s *Store) loadNames(ctx context.Context, sum int64) error {
	set := new(nameSet)
	err := s.query(ctx, "SELECT max(0, coalesce(max(id) + 1, 0)) FROM name_blocks", nil, func(rows *sql.Rows) error {
		return scan(rows, &set.stored)
	})
	if err == nil {
		err = s.readNames(ctx, set.add)
		set.stored = min(set.stored, len(set.sums))
	}
	damaged := isCorrupt(err)
	if damaged {
		var hashes []byte
		hashes, err = s.gatherNames(ctx)
		set = new(nameSet)
		set.add(hashes)
	}
	if err != nil && !isCorrupt(err) {
		return err
	}
	n := &s.names
	n.mu.Lock()
	defer n.mu.Unlock()
	n.sum, n.damaged, n.set, n.doubt = sum, damaged, set, s.explain(err)
	return nil
}

func isCorrupt(err error) bool { return err != nil && classify(err).Code == "store.corrupt" }

// relistNames is loadNames for a table that is first made anew, if all the names can be found.
func (s *Store) relistNames(ctx context.Context, sum int64) error {
	hashes, err := s.gatherNames(ctx)
	if err == nil {
		err = s.writer.transact(func() (err error) {
			if err = s.writer.exec("DELETE FROM names; DELETE FROM name_blocks; UPDATE indexed SET names_sum = 0"); err == nil {
				sum, err = s.writer.insertNames(0, hashes)
			}
			return err
		})
	} else if isCorrupt(err) {
		err = nil // loading meets it again
	}
	if err != nil {
		return err
	}
	return s.loadNames(ctx, sum)
}

// indexedNames has each name from two places, so that damage to one of them loses none.
const indexedNames = `
	SELECT name FROM lineages UNION ALL
	SELECT lineage FROM frames WHERE prev = 0 AND id <= (SELECT frame FROM indexed)`

// gatherNames finds the hashes of all names without the table of them. It reads the whole log.
func (s *Store) gatherNames(ctx context.Context) (hashes []byte, err error) {
	var all []nameHash
	err = s.query(ctx, indexedNames, nil, func(rows *sql.Rows) error {
		var name string
		err := scan(rows, &name)
		all = append(all, hashOf(name))
		return err
	})
	if err != nil {
		return nil, err
	}
	var sums summer
	err = each(s.readers.tombstones, []any{""}, func(rows *sql.Rows) (bool, error) {
		t, err := scanTombstone(rows, &sums)
		all = append(all, hashOf(t.Lineage))
		return true, err
	})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(all, func(a, b nameHash) int { return bytes.Compare(a[:], b[:]) })
	for _, hash := range slices.Compact(all) {
		hashes = append(hashes, hash[:]...)
	}
	return hashes, checkTable(ctx, s.readers.db, "integrity_check", "tombstones")
}
