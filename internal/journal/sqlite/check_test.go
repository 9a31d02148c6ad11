package sqlite_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"testing"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/journal/storetest"
)

func damagedNames(t *testing.T, s journal.Store) (names []string) {
	t.Helper()
	found, err := journal.Check(t.Context(), s)
	must(t, err)
	for _, d := range found {
		names = append(names, d.Lineage)
	}
	return names
}

func TestACheckFindsWhatAnIndexTooLargeForOpeningHasLost(t *testing.T) {
	const pageSize, indexLeaf = 8192, 10
	path := newPath(t)
	s := open(t, path)
	var writes []journal.Write
	for i := range 10_100 {
		writes = append(writes, storetest.Next(journal.Summary{Name: fmt.Sprintf("n%05d", i)}, nil, journal.Status{Active: i == 7000}))
	}
	must(t, s.Append(t.Context(), writes))
	must(t, s.Delete(t.Context(), []journal.Deletion{{Tombstone: journal.Tombstone{Lineage: "n00001", Actor: "admin"}, Tip: writes[1].Frame.Tip()}}))
	if names := damagedNames(t, s); names != nil {
		t.Fatalf("in a whole store it found %q", names)
	}
	must(t, s.Close())
	good := readFile(t, path)

	// shorten makes the first page of the index that has a name, and a number of rows, count one row fewer.
	shorten := func(name string, rows func(uint16) bool) string {
		file := bytes.Clone(good)
		for page := range slices.Chunk(file, pageSize) {
			if count := binary.BigEndian.Uint16(page[3:]); page[0] == indexLeaf && rows(count) && bytes.Contains(page, []byte(name)) {
				binary.BigEndian.PutUint16(page[3:], count-1)
				return writeFile(t, file)
			}
		}
		t.Fatal("no such page")
		return ""
	}

	s = open(t, shorten("n05000", func(rows uint16) bool { return rows > 1 }))
	names := damagedNames(t, s)
	if len(names) != 2 || names[0] != "" {
		t.Fatalf("got %q, want the table and the row that it lost", names)
	}
	again := storetest.Next(journal.Summary{Name: names[1]}, nil, journal.Status{})
	if err := s.Append(t.Context(), []journal.Write{again}); diag.Code(err) != "store.corrupt" {
		t.Errorf("beginning the lost lineage again: %v", err)
	}

	if names := damagedNames(t, open(t, shorten("n07000", func(rows uint16) bool { return rows == 1 }))); len(names) == 0 {
		t.Error("the loss of work from its index was not found")
	}
}

func TestALostLineageIsFound(t *testing.T) {
	s := open(t, edit(t, sample(t), loseMain))
	if names := damagedNames(t, s); !slices.Equal(names, []string{"main"}) {
		t.Errorf("got %q", names)
	}
	if _, err := s.Lineage(t.Context(), "main"); diag.Code(err) != "store.corrupt" {
		t.Errorf("looking it up: %v", err)
	}
	must(t, s.Append(t.Context(), []journal.Write{storetest.Next(journal.Summary{Name: "new"}, nil, journal.Status{})}))

	// An earlier release took the name for new.
	path := edit(t, sample(t), loseMain+"DELETE FROM names; UPDATE indexed SET names_sum = 0")
	s = open(t, path)
	must(t, s.Append(t.Context(), []journal.Write{storetest.Next(journal.Summary{Name: "main"}, nil, journal.Status{})}))
	must(t, s.Close())
	if names := damagedNames(t, open(t, path)); !slices.Equal(names, []string{"main"}) {
		t.Errorf("once it was used again, got %q", names)
	}
}
