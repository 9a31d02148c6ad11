package postgres_test

import (
	"fmt"
	"sync"
	"testing"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/journal/postgres/pgtest"
	"github.com/tarski/tarski/internal/journal/storetest"
)

func finds(t *testing.T, s journal.Store, want string) {
	t.Helper()
	found, err := journal.Check(t.Context(), s)
	must(t, err)
	var names []string
	for _, d := range found {
		names = append(names, d.Lineage)
	}
	if got := fmt.Sprintf("%q", names); got != want {
		t.Errorf("the check found %s, want %s", got, want)
	}
}

func TestACheckFindsWorkThatListingsWouldMiss(t *testing.T) {
	url, ctx := pgtest.URL(t), t.Context()
	pgtest.Exec(t, url, setDefault("enable_seqscan = off"))
	s := open(t, url)
	var writes []journal.Write
	for i := range 1100 {
		writes = append(writes, storetest.Next(journal.Summary{Name: fmt.Sprintf("n%04d", i)}, nil, journal.Status{Active: i >= 1090}))
	}
	must(t, s.Append(ctx, writes))
	finds(t, s, "[]")

	const ready = "UPDATE pg_index SET indisready = %v WHERE indexrelid = 'tarski.lineages_waking'::regclass"
	pgtest.Exec(t, url, fmt.Sprintf(ready, false))
	must(t, s.Append(ctx, []journal.Write{storetest.Next(journal.Summary{Name: "unindexed"}, nil, journal.Status{Wake: 5})}))
	pgtest.Exec(t, url, fmt.Sprintf(ready, true))
	pgtest.Exec(t, url, `UPDATE tarski.lineages SET flags = 0 WHERE name = 'n1090'; DELETE FROM tarski.lineages WHERE name = 'n1091';
		UPDATE tarski.lineages SET time = 1 WHERE name = 'n1092'`)
	finds(t, s, `["n1090" "n1092" "n1091" "unindexed"]`)

	_, err := s.Lineages(ctx, journal.Query{Only: journal.Active, Limit: 1, After: "n1095"})
	fails(t, err, "store.corrupt")
	_, err = s.Lineages(ctx, journal.Query{Prefix: "n0"})
	must(t, err)
	shards := make([]int, journal.Shards)
	for i := range shards {
		shards[i] = i
	}
	if work, err := s.LineagesIn(ctx, journal.Query{Only: journal.Active}, shards); err != nil || len(work) != 8 {
		t.Errorf("the search for work found %d, %v", len(work), err)
	}
	var together sync.WaitGroup
	for i := 1080; i < 1100; i++ {
		together.Go(func() {
			if _, err := s.Lineage(ctx, writes[i].Lineage); (diag.Code(err) == "store.corrupt") != (1090 <= i && i <= 1092) {
				t.Errorf("%s: %v", writes[i].Lineage, err)
			}
		})
	}
	together.Wait()
}

func TestADamagedValueOrTombstoneIsReported(t *testing.T) {
	url, ctx := pgtest.URL(t), t.Context()
	s := open(t, url)
	must(t, s.Put(ctx, "key", []byte("10")))
	must(t, s.Delete(ctx, []journal.Deletion{{Tombstone: journal.Tombstone{Lineage: "gone", Actor: "admin"}}}))
	// As on a disk, the checksums stay as they were.
	pgtest.Exec(t, url, `ALTER TABLE tarski.entries ALTER sum DROP EXPRESSION; ALTER TABLE tarski.tombstones ALTER sum DROP EXPRESSION;
		UPDATE tarski.entries SET value = '11'; UPDATE tarski.tombstones SET name = 'gond'`)
	_, err := s.Get(ctx, "key")
	fails(t, err, "store.corrupt")
	finds(t, s, `[""]`)
}

func TestDeletingADamagedTombstoneMakesItAnew(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	s := open(t, url)
	gone := journal.Deletion{Tombstone: journal.Tombstone{Lineage: "gone", Actor: "admin"}}
	must(t, s.Delete(t.Context(), []journal.Deletion{gone}))
	pgtest.Exec(t, url, `ALTER TABLE tarski.tombstones ALTER sum DROP EXPRESSION; UPDATE tarski.tombstones SET actor = 'admim';
		CREATE FUNCTION tarski.summed() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
			NEW.sum := tarski.summary_sum(0, 0, NEW.time, 0, 0::smallint, 0::smallint, NEW.name, '', NEW.actor); RETURN NEW;
		END $$;
		CREATE TRIGGER summed BEFORE INSERT ON tarski.tombstones FOR EACH ROW EXECUTE FUNCTION tarski.summed()`) // in the place of the expression
	must(t, s.DeleteDamaged(t.Context(), gone))
	if _, err := s.Lineage(t.Context(), "gone"); !journal.IsDeleted(err) {
		t.Errorf("got %v, want a tombstone", err)
	}
}
