package postgres_test

import (
	"crypto/rand"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/journal/postgres"
	"github.com/tarski/tarski/internal/journal/postgres/pgtest"
	"github.com/tarski/tarski/internal/journal/storetest"
)

// onInsert returns statements that run a body of PL/pgSQL as each transaction that inserts into a table commits.
func onInsert(table, body string) string {
	return fmt.Sprintf(`CREATE OR REPLACE FUNCTION hook() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN %s; RETURN NULL; END $$;
		DROP TRIGGER IF EXISTS hook ON tarski.%[2]s;
		CREATE CONSTRAINT TRIGGER hook AFTER INSERT ON tarski.%[2]s INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION hook();`, body, table)
}

// until returns a statement that ends once a query finds a row.
func until(query string) string {
	return "DO $$ BEGIN WHILE NOT EXISTS (" + query + ") LOOP PERFORM pg_sleep(0.005), pg_stat_clear_snapshot(); END LOOP; END $$"
}

// recovers requires that a call succeeds once each connection that was broken has had its turn to fail.
func recovers(t *testing.T, call func() error) {
	t.Helper()
	err := call()
	for tries := 0; diag.Code(err) == "store.unavailable" && tries < 10; tries++ {
		err = call()
	}
	must(t, err)
}

func TestEveryCommitIsSynchronousWhateverTheDefault(t *testing.T) {
	url := pgtest.URL(t)
	open(t, url)
	for given, want := range map[string]string{"off": "on", "local": "on", "remote_apply": "remote_apply"} {
		check := "ASSERT current_setting('synchronous_commit') = '" + want + "'"
		pgtest.Exec(t, url, setDefault("synchronous_commit = "+given)+
			onInsert("frames", check)+onInsert("entries", check)+onInsert("chunks", check)+onInsert("members", check))
		s := open(t, url)
		must(t, s.Append(t.Context(), start(given)))
		must(t, s.Put(t.Context(), given, nil))
		must(t, s.PutChunks(t.Context(), []journal.Chunk{{ID: journal.Hash{given[0]}, Data: []byte("x")}}))
		_, err := s.Join(t.Context(), nil)
		must(t, err)
	}
}

func TestACommitThatNoStandbyHasIsNotAcknowledged(t *testing.T) {
	url := pgtest.URL(t)
	s := open(t, url)
	pgtest.Exec(t, url, "ALTER SYSTEM SET synchronous_standby_names = absent")
	pgtest.Restart(t)
	defer pgtest.Restart(t)
	defer pgtest.Exec(t, url, "ALTER SYSTEM RESET synchronous_standby_names")

	const waiting = "FROM pg_stat_activity WHERE wait_event = 'SyncRep'"
	result := make(chan error, 1)
	recovers(t, func() error { _, err := s.Get(t.Context(), "k"); return err })
	go func() { result <- s.Append(t.Context(), start("a")) }()
	pgtest.Exec(t, url, until("SELECT "+waiting)+"; SELECT pg_cancel_backend(pid) "+waiting)
	fails(t, <-result, "store.unavailable")
}

func TestACrashOfTheServerLosesNothingAndWorkResumes(t *testing.T) {
	url := pgtest.URL(t)
	pgtest.Exec(t, url, setDefault("synchronous_commit = off"))
	s := open(t, url)
	for i := range 20 {
		must(t, s.Append(t.Context(), start(fmt.Sprint(i))))
	}
	pgtest.Restart(t)
	recovers(t, func() error { return s.Append(t.Context(), start("after")) })
	all, err := s.Lineages(t.Context(), journal.Query{})
	if must(t, err); len(all) != 21 {
		t.Fatalf("%d of 21 lineages are there", len(all))
	}
}

func TestCallsEndWhenTheNetworkGoesSilentAndWorkResumes(t *testing.T) {
	proxy, ctx := pgtest.NewProxy(t, pgtest.URL(t)), t.Context()
	must(t, open(t, proxy.URL).Append(ctx, start("a")))
	// A busy machine may outlast so short a timeout, and that is not what is tested.
	var s *postgres.Store
	recovers(t, func() (err error) {
		s, err = postgres.Open(ctx, proxy.URL, postgres.Options{Timeout: 500 * time.Millisecond})
		return err
	})
	defer s.Close()
	recovers(t, func() error { return s.Append(ctx, start(rand.Text())) }) // so that a commit has a connection to lose

	proxy.Silence()
	var calls sync.WaitGroup
	for name, call := range map[string]func() error{
		"Append":  func() error { return s.Append(ctx, start("b")) },
		"Put":     func() error { return s.Put(ctx, "large", make([]byte, 16<<20)) },
		"Lineage": func() error { _, err := s.Lineage(ctx, "a"); return err },
		"Frames":  func() error { _, err := storetest.ReadAll(ctx, s, start("a")[0].Summary()); return err },
		"Beat":    func() error { _, err := s.Beat(ctx, 0, 0, nil); return err },
		"Open": func() error {
			_, err := postgres.Open(ctx, proxy.URL, postgres.Options{Timeout: 100 * time.Millisecond})
			return err
		},
	} {
		calls.Go(func() {
			if err := call(); diag.Code(err) != "store.unavailable" {
				t.Errorf("%s: got %v", name, err)
			}
		})
	}
	calls.Wait()
	proxy.Resume()
	recovers(t, func() error { return s.Put(ctx, "after", nil) })
}

func TestANodeCutOffHalfwayThroughACommitDoesNotKeepItsShard(t *testing.T) {
	url, ctx := pgtest.URL(t), t.Context()
	proxy := pgtest.NewProxy(t, url)
	other, cutOff := open(t, url), open(t, proxy.URL)
	id, err := cutOff.Join(ctx, nil)
	must(t, err)
	leases := []journal.Lease{{Shard: journal.ShardOf("a")}}
	must(t, cutOff.Claim(ctx, id, leases))
	leases[0].Epoch++

	// The lease and the lineage are locked by then, and the frame has only partly arrived.
	stalled, late := proxy.SilenceAfter(100_000), make(chan error, 1)
	go func() {
		late <- cutOff.AppendUnder(ctx, []journal.Write{storetest.Next(journal.Summary{Name: "a"}, make([]byte, 200_000), journal.Status{})}, leases)
	}()
	<-stalled
	pgtest.Exec(t, url, until("SELECT FROM pg_locks WHERE relation = 'tarski.lineages'::regclass AND mode = 'RowExclusiveLock'"))
	must(t, other.Expel(ctx, id, 0))
	must(t, other.Append(ctx, start("a")))
	proxy.Resume()
	fails(t, <-late, "store.unavailable")
}

func TestTheServersErrorsAreClassed(t *testing.T) {
	url := pgtest.URL(t)
	s := open(t, url)
	for condition, code := range map[string]string{
		"disk_full": "store.full", "data_corrupted": "store.corrupt", "undefined_table": "store.corrupt",
		"out_of_memory": "store.unavailable", "read_only_sql_transaction": "store.unavailable",
	} {
		pgtest.Exec(t, url, onInsert("frames", "RAISE "+condition))
		fails(t, s.Append(t.Context(), start("a")), code)
	}
	pgtest.Exec(t, url, "DROP TRIGGER hook ON tarski.frames")
	must(t, s.Append(t.Context(), start("a")))

	pgtest.Exec(t, url, "DELETE FROM tarski.frames")
	_, err := storetest.ReadAll(t.Context(), s, start("a")[0].Summary())
	fails(t, err, "store.corrupt")
}
