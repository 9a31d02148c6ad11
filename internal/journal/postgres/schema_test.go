package postgres_test

import (
	"strings"
	"testing"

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
		_, err := storetest.ReadAll(ctx, s, next.Summary())
		must(t, err)
	}
}
