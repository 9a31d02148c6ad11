package sqlite_test

import (
	"database/sql"
	"os"
	"path/filepath"
	"testing"

	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/journal/sqlite"
	"github.com/tarski/tarski/internal/journal/storetest"
)

// SQLite reuses the WAL only after a commit that no read overlapped, and here there is no such commit.
func TestConstantReadingDoesNotGrowTheWAL(t *testing.T) {
	path := newPath(t)
	s, at := open(t, path), journal.Summary{Name: "main"}
	reader, err := sql.Open("sqlite", path)
	must(t, err)
	defer reader.Close()
	commitDuringARead := func(size int) (wal int64) {
		read, err := reader.Begin()
		must(t, err)
		must(t, read.QueryRow("SELECT count(*) FROM frames").Scan(new(int)))
		w := storetest.Next(at, make([]byte, size), journal.Status{})
		must(t, s.Append(t.Context(), []journal.Write{w}))
		at = w.Summary()
		must(t, read.Rollback())
		info, err := os.Stat(path + "-wal")
		must(t, err)
		return info.Size()
	}
	for range 4 {
		commitDuringARead(sqlite.WALLimit / 4)
	}
	if wal := commitDuringARead(1); wal <= sqlite.WALLimit {
		t.Fatalf("the reads did not keep the WAL in use: it has %d bytes", wal)
	}
	s.CheckWAL() // as it goes on once the read that it waited for has ended
	if wal := commitDuringARead(1); wal != sqlite.WALLimit {
		t.Fatalf("the WAL has %d bytes", wal)
	}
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
