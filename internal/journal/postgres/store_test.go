package postgres_test

import (
	"bytes"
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

func TestLargeCommitsAndLongLineagesTakeSeveralStatements(t *testing.T) {
	s, ctx := open(t, pgtest.URL(t)), t.Context()
	var writes []journal.Write
	for _, name := range []string{"a", "b", "c"} {
		frame := journal.Seal(name, journal.Tip{}, 3000, make([]byte, 8<<20))
		writes = append(writes, journal.Write{Lineage: name, Frame: frame})
	}
	must(t, s.Append(ctx, writes))
	for _, w := range writes {
		next := storetest.Next(w.Summary(), nil, journal.Status{})
		must(t, s.Append(ctx, []journal.Write{next}))
		frames, err := storetest.ReadAll(ctx, s, next.Summary())
		if must(t, err); len(frames) != 2 || !bytes.Equal(frames[0].Data, w.Frame.Data) {
			t.Errorf("%s has %d frames, or its first has other data", w.Lineage, len(frames))
		}
	}
}

// setDefault returns a statement that changes a setting for later sessions in the same database.
func setDefault(setting string) string {
	return "DO $$ BEGIN EXECUTE format('ALTER DATABASE %I SET " + setting + "', current_database()); END $$;"
}

var must, fails = diagtest.Must, diagtest.Fails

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
