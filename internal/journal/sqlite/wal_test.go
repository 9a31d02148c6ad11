package sqlite_test

import (
	"os"
	"sync"
	"testing"

	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/journal/storetest"
)

// SQLite reuses the WAL only at a moment with no reader in it, and here there is no such moment.
func TestConstantReadingDoesNotGrowTheWAL(t *testing.T) {
	path := newPath(t)
	s := open(t, path)
	startMany(t, s, 2000)
	var readers sync.WaitGroup
	t.Cleanup(readers.Wait)
	for range 4 {
		readers.Go(func() {
			for t.Context().Err() == nil {
				_, _ = s.Lineages(t.Context(), journal.Query{Limit: 300}) // it fails when the test ends
			}
		})
	}
	at, data := journal.Summary{Name: "main"}, make([]byte, 1<<20)
	for range 48 {
		w := storetest.Next(at, data, journal.Status{})
		must(t, s.Append(t.Context(), []journal.Write{w}))
		at = w.Summary()
		wal, err := os.Stat(path + "-wal")
		must(t, err)
		if wal.Size() > 36<<20 {
			t.Fatalf("the WAL has %d bytes after %d MiB of commits", wal.Size(), at.Tip.Head)
		}
	}
}
