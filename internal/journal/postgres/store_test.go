package postgres_test

import (
	"testing"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/journal/postgres"
	"github.com/tarski/tarski/internal/journal/postgres/pgtest"
	"github.com/tarski/tarski/internal/journal/storetest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func TestConformance(t *testing.T) {
	url := pgtest.URL(t)
	open(t, url)
	storetest.Run(t, storetest.Backend{Durable: true, New: func(t *testing.T) func() (journal.Store, error) {
		// Emptying one database is much quicker than making hundreds.
		pgtest.Exec(t, url, "DELETE FROM tarski.frames; DELETE FROM tarski.lineages; DELETE FROM tarski.entries; DELETE FROM tarski.chunks")
		return func() (journal.Store, error) { return postgres.Open(t.Context(), url, postgres.Options{}) }
	}})
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func fails(t testing.TB, err error, code string) {
	t.Helper()
	if diag.Code(err) != code {
		t.Fatalf("got %v, want %s", err, code)
	}
}

func open(t testing.TB, url string) *postgres.Store {
	t.Helper()
	s, err := postgres.Open(t.Context(), url, postgres.Options{})
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	return s
}

// start returns a batch that starts one lineage.
func start(name string) []journal.Write {
	return []journal.Write{storetest.Next(journal.Summary{Name: name}, []byte("data"), journal.Status{})}
}
