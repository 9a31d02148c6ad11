package sqlite_test

import (
	"path/filepath"
	"testing"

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

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t testing.TB, path string) *sqlite.Store {
	t.Helper()
	s, err := sqlite.Open(t.Context(), path, sqlite.Options{})
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	return s
}
