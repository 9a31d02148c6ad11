package postgres_test

import (
	"testing"

	"github.com/tarski/tarski/internal/diag/diagtest"
	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/journal/postgres"
	"github.com/tarski/tarski/internal/journal/postgres/pgtest"
	"github.com/tarski/tarski/internal/journal/storetest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func TestConformance(t *testing.T) {
	url := pgtest.URL(t)
	// Defaults that would break a store that relied on them.
	pgtest.Exec(t, url, setDefault("default_transaction_isolation = serializable")+setDefault("search_path = pg_catalog"))
	open(t, url)
	backend := storetest.Backend{Durable: true, New: func(t *testing.T) func() (journal.Store, error) {
		// Emptying one database is much quicker than making hundreds.
		pgtest.Exec(t, url, `DELETE FROM tarski.frames; DELETE FROM tarski.lineages; DELETE FROM tarski.entries; DELETE FROM tarski.chunks;
			DELETE FROM tarski.tombstones; DELETE FROM tarski.members; UPDATE tarski.shards SET owner = 0, epoch = 0, note = NULL WHERE epoch > 0`)
		return func() (journal.Store, error) { return postgres.Open(t.Context(), url, postgres.Options{}) }
	}}
	storetest.Run(t, backend)
	storetest.RunShared(t, backend)
}

// setDefault returns a statement that changes a setting for later sessions in the same database.
func setDefault(setting string) string {
	return "DO $$ BEGIN EXECUTE format('ALTER DATABASE %I SET " + setting + "', current_database()); END $$;"
}

var must = diagtest.Must

var fails = diagtest.Fails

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
