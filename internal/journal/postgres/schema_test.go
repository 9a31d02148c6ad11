package postgres_test

import (
	"database/sql"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/pressly/goose/v3"
	"golang.org/x/sync/errgroup"

	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/journal/postgres"
	"github.com/tarski/tarski/internal/journal/postgres/pgtest"
	"github.com/tarski/tarski/internal/journal/storetest"
)

func TestNodesThatStartTogetherAllGetTheSchema(t *testing.T) {
	url := pgtest.URL(t)
	var nodes errgroup.Group
	for name := range strings.FieldsSeq("a b c d e f") {
		nodes.Go(func() error {
			s, err := postgres.Open(t.Context(), url, postgres.Options{})
			if err != nil {
				return err
			}
			defer s.Close()
			return s.Append(t.Context(), start(name))
		})
	}
	must(t, nodes.Wait())
}

func TestANewerSchemaIsRefused(t *testing.T) {
	url := pgtest.URL(t)
	open(t, url)
	pgtest.Exec(t, url, "INSERT INTO tarski.schema_versions (version_id, is_applied) VALUES (1000, true)")
	_, err := postgres.Open(t.Context(), url, postgres.Options{})
	fails(t, err, "store.schema.newer")
}

func TestARoleNeedsOnlyToOwnTheSchema(t *testing.T) {
	url := pgtest.URL(t)
	role := "owner_of_" + url[strings.LastIndex(url, "_")+1:strings.Index(url, "?")]
	pgtest.Exec(t, url, "CREATE ROLE "+role+" LOGIN")
	_, err := postgres.Open(t.Context(), url+"&user="+role, postgres.Options{})
	fails(t, err, "store.unavailable")
	pgtest.Exec(t, url, "CREATE SCHEMA tarski AUTHORIZATION "+role)
	must(t, open(t, url+"&user="+role).Append(t.Context(), start("a")))
}

func TestANodeThatOpenedADatabaseBeforeAMoveCannotJoinUntilItEnds(t *testing.T) {
	url := pgtest.URL(t)
	early, mover := open(t, url), open(t, url)
	must(t, mover.Receive(t.Context(), open(t, pgtest.URL(t)), "source"))
	_, err := early.Join(t.Context(), nil)
	fails(t, err, "store.move.unfinished")
	must(t, mover.Activate(t.Context()))
	_, err = early.Join(t.Context(), nil)
	must(t, err)
	fails(t, mover.Receive(t.Context(), early, "source"), "store.move.not_empty")
}

func TestADatabaseOfTheSecondFormatOpensWhole(t *testing.T) {
	url, ctx := pgtest.URL(t), t.Context()
	pgtest.Exec(t, url, "CREATE SCHEMA tarski")
	db, err := sql.Open("pgx", url)
	must(t, err)
	defer db.Close()
	provider, err := goose.NewProvider(goose.DialectPostgres, db, os.DirFS("migrations"), goose.WithTableName("tarski.schema_versions"))
	must(t, err)
	_, err = provider.UpTo(ctx, 2)
	must(t, err)
	w := storetest.Next(journal.Summary{Name: "main"}, []byte("data"), journal.Status{Active: true, Wake: 7, Time: 9, Program: "p"})
	pgtest.Exec(t, url, fmt.Sprintf(`
		INSERT INTO tarski.frames VALUES (1, %[1]d, 1, 'main', '\x%[2]x', 'data');
		INSERT INTO tarski.lineages VALUES (%[1]d, 7, 9, 0, 1, %[3]d, 'main', '\x%[2]x', 'p');
		INSERT INTO tarski.entries VALUES ('key', 'value'); INSERT INTO tarski.tombstones VALUES (1, 'gone', 'admin')`,
		w.Frame.Last, w.Frame.Hash, journal.ShardOf("main")))

	s := open(t, url)
	finds(t, s, "[]")
	if got, err := s.Lineage(ctx, "main"); err != nil || got != w.Summary() {
		t.Errorf("got %+v, %v", got, err)
	}
	if got, err := s.Get(ctx, "key"); err != nil || string(got) != "value" {
		t.Errorf("got %q, %v", got, err)
	}
	_, err = s.Lineage(ctx, "gone")
	fails(t, err, journal.CodeDeleted)
}
