package sqlite_test

import (
	"path/filepath"
	"strconv"
	"testing"

	"github.com/tarski/tarski/internal/diag/diagtest"
	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/journal/sqlite"
	"github.com/tarski/tarski/internal/journal/storetest"
)

func TestConformance(t *testing.T) {
	storetest.Run(t, storetest.Backend{Durable: true, New: func(t *testing.T) func() (journal.Store, error) {
		path := newPath(t)
		return func() (journal.Store, error) { return sqlite.Open(t.Context(), path, sqlite.Options{}) }
	}})
}

func newPath(t testing.TB) string { return filepath.Join(t.TempDir(), "store.db") }

var must = diagtest.Must

func open(t testing.TB, path string) *sqlite.Store {
	t.Helper()
	s, err := sqlite.Open(t.Context(), path, sqlite.Options{})
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	return s
}

func TestEveryCommitIsSynced(t *testing.T) {
	// A store restored from a plain SQLite copy may have lost its journal mode.
	s := open(t, edit(t, sample(t), "PRAGMA journal_mode=DELETE"))
	for name, want := range map[string]string{"journal_mode": "wal", "synchronous": "2", "fullfsync": "1", "auto_vacuum": "2"} {
		got, err := s.Pragma(name)
		must(t, err)
		if got != want {
			t.Errorf("%s is %s, want %s", name, got, want)
		}
	}
}

func TestReadsNeitherWaitForACommitNorSeeIt(t *testing.T) {
	s := open(t, sample(t))
	must(t, s.DuringCommit(func() { holdsSample(t, s) }))
}

// startMany starts the lineages "0" to count-1, and makes every thousandth busy.
func startMany(t testing.TB, s journal.Store, count int) {
	var writes []journal.Write
	for i := range count {
		var status journal.Status
		if i%1000 == 0 {
			status = journal.Status{Active: true, Open: 1, Attention: true, Wake: 1}
		}
		writes = append(writes, storetest.Next(journal.Summary{Name: strconv.Itoa(i)}, nil, status))
		if len(writes) == 1000 || i == count-1 {
			must(t, s.Append(t.Context(), writes))
			writes = writes[:0]
		}
	}
}
