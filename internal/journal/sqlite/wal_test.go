package sqlite_test

import (
	"os"
	"path/filepath"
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
	// The writer waits only briefly for readers, so on a busy machine it may take several tries.
	for written := int64(0); written < 400<<20; written += int64(len(data)) {
		w := storetest.Next(at, data, journal.Status{})
		must(t, s.Append(t.Context(), []journal.Write{w}))
		at = w.Summary()
		wal, err := os.Stat(path + "-wal")
		must(t, err)
		if written >= 40<<20 && wal.Size() < written*3/4 {
			return
		}
	}
	t.Fatal("the WAL still holds nearly all that was written")
}

func TestACrashAfterTheWALWasLaidOutLosesNoCommit(t *testing.T) {
	path, crashed := newPath(t), newPath(t)
	s, at := open(t, path), journal.Summary{Name: "main"}
	for range 40 {
		w := storetest.Next(at, []byte("small"), journal.Status{})
		must(t, s.Append(t.Context(), []journal.Write{w}))
		at = w.Summary()
	}
	must(t, os.MkdirAll(filepath.Dir(crashed), 0o700))
	for _, suffix := range []string{"", "-wal"} {
		content, err := os.ReadFile(path + suffix)
		must(t, err)
		if suffix != "" && len(content) < 4<<20 {
			t.Fatalf("the WAL has only %d bytes", len(content))
		}
		must(t, os.WriteFile(crashed+suffix, content, 0o600))
	}
	got, err := open(t, crashed).Lineage(t.Context(), "main")
	must(t, err)
	if got.Tip != at.Tip {
		t.Fatalf("the log ends at head %d, not %d", got.Tip.Head, at.Tip.Head)
	}
}
