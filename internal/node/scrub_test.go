package node_test

import (
	"bytes"
	"database/sql"
	"log/slog"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tarski/tarski/internal/app"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/journal/sqlite"
	"github.com/tarski/tarski/internal/journal/storetest"
	"github.com/tarski/tarski/internal/node"
)

func TestARunningNodeFindsWorkThatTheIndexHasLost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		check := func(err error) {
			t.Helper()
			if err != nil {
				t.Fatal(err)
			}
		}
		ctx, path := t.Context(), filepath.Join(t.TempDir(), "store.db")
		store, err := sqlite.Open(ctx, path, sqlite.Options{})
		check(err)
		check(store.Append(ctx, []journal.Write{storetest.Next(journal.Summary{Name: "orders"}, nil, journal.Status{Active: true})}))
		check(store.Close())
		db, err := sql.Open("sqlite", path)
		check(err)
		_, err = db.ExecContext(ctx, "DELETE FROM lineages")
		check(err)
		check(db.Close())

		store, err = sqlite.Open(ctx, path, sqlite.Options{})
		check(err)
		empty, err := app.Load(nil)
		check(err)
		var log bytes.Buffer
		n, err := node.Open(ctx, node.Config{App: empty, Store: store, Logger: slog.New(slog.NewTextHandler(&log, nil))})
		check(err)
		_, err = n.Start(ctx)
		check(err)
		time.Sleep(time.Minute)
		_, lost := store.Lineage(ctx, "orders")
		check(n.Close())
		if diag.Code(lost) != "store.corrupt" || !strings.Contains(log.String(), `"the store is damaged" lineage=orders`) {
			t.Errorf("a lookup gave %v, and the log has:\n%s", lost, &log)
		}
	})
}
