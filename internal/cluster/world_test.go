package cluster_test

import (
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tarski/tarski"
	"github.com/tarski/tarski/internal/cluster"
	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/journal/postgres/pgtest"
	"github.com/tarski/tarski/internal/node"
	"github.com/tarski/tarski/internal/seal"
)

const admin, clerk = "admin-token", "clerk-token"

func TestMain(m *testing.M) {
	for name, value := range map[string]string{"TARSKI_LEASE": "3s", "TARSKI_KEY": strings.Repeat("5a", 32), "CLERK": clerk, "HOOK": "hook-secret"} {
		if err := os.Setenv(name, value); err != nil {
			panic(err)
		}
	}
	pgtest.Main(m)
}

const notes = `
[[mappers]]
kind = "note"
relation = "noted"
columns = { text = "text" }

[[mappers]]
kind = "note"
relation = "carded"
where = { card = "4242" }
columns = { card = "card" }
sensitive = ["card"]

[principals.clerk]
token_ref = "CLERK"
allow = ["append:note", "read"]
lineages = ["acme:*"]

[webhooks.mail]
verify = "bearer"
secret_ref = "HOOK"
kind = "mail"

[schedules.hourly]
cron = "0 * * * *"
kind = "hour"
lineage = "clock"
`

// world is runtimes in this process that share a database and a clock.
type world struct {
	t             *testing.T
	database, app string
	code          []tarski.Definition
	nodes         []*tarski.Runtime
	ahead         atomic.Int64
}

func newWorld(t *testing.T, code ...tarski.Definition) *world {
	w := &world{t: t, database: pgtest.URL(t), code: code}
	// Ten past the hour, so that a test knows how many hours strike.
	w.ahead.Store(int64(time.Until(time.Now().Truncate(time.Hour).Add(70 * time.Minute))))
	w.install(notes)
	return w
}

// install sets the app of the nodes that start from now on.
func (w *world) install(manifest string) {
	w.app = w.t.TempDir()
	must(w.t, os.Mkdir(filepath.Join(w.app, "ontology"), 0o700))
	must(w.t, os.WriteFile(filepath.Join(w.app, "tarski.toml"), []byte(manifest), 0o600))
	must(w.t, os.WriteFile(filepath.Join(w.app, "ontology", "notes.dh"), []byte("relation noted(text: text)\nrelation carded(card: text)\n"), 0o600))
}

func (w *world) start() *tarski.Runtime {
	rt, err := tarski.Open(w.t.Context(), tarski.Config{
		App: w.app, Store: w.database, Register: w.code, Logger: slog.New(slog.NewTextHandler(w.t.Output(), nil)),
		Now: func() time.Time { return time.Now().Add(time.Duration(w.ahead.Load())) },
	})
	must(w.t, err)
	w.t.Cleanup(func() { must(w.t, rt.Close()) })
	w.nodes = append(w.nodes, rt)
	return rt
}

// bareNode starts a node on a store that the test has wrapped.
func (w *world) bareNode(store journal.Shared, log io.Writer) *node.Node {
	app, err := node.Location{App: w.app}.Load()
	must(w.t, err)
	n, err := node.Open(w.t.Context(), node.Config{
		App: app, Store: store, Key: seal.Source{Text: os.Getenv(seal.Variable), Shared: true},
		Cluster: cluster.Options{Lease: 2 * time.Second}, Logger: slog.New(slog.NewTextHandler(log, nil)),
	})
	must(w.t, err)
	w.t.Cleanup(func() { must(w.t, n.Close()) })
	_, err = n.Start(w.t.Context())
	must(w.t, err)
	return n
}

// open starts more nodes, and returns them once all have their part of the shards.
func (w *world) open(count int) (opened []*tarski.Runtime) {
	for range count {
		opened = append(opened, w.start())
	}
	w.spread(len(w.nodes))
	return opened
}

func (w *world) status() string {
	return w.http(w.nodes[len(w.nodes)-1], admin, http.StatusOK, "GET", "/v1/cluster", "")
}

func (w *world) spread(count int) {
	w.t.Helper()
	w.until("the shards spread", func() bool {
		var s cluster.Status
		must(w.t, json.Unmarshal([]byte(w.status()), &s))
		return len(s.Nodes) == count && s.Unowned == 0 && !slices.ContainsFunc(s.Nodes, func(n cluster.NodeStatus) bool { return n.Shards < s.Shards/count })
	})
}

func (w *world) until(what string, done func() bool) {
	w.t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !done(); {
		if time.Now().After(deadline) {
			w.t.Fatalf("never saw %s: %s", what, w.status())
		}
	}
}

// pass moves the clock on, and waits for all that falls due.
func (w *world) pass(d time.Duration, through *tarski.Runtime) {
	w.ahead.Add(int64(d))
	must(w.t, through.Idle(w.t.Context()))
}

func (w *world) http(rt *tarski.Runtime, token string, status int, method, path, body string) string {
	w.t.Helper()
	request, answer := httptest.NewRequestWithContext(w.t.Context(), method, path, strings.NewReader(body)), httptest.NewRecorder()
	request.Header.Set("Authorization", "Bearer "+token)
	request.Header.Set("Content-Type", "application/json")
	if rt.Handler(admin).ServeHTTP(answer, request); answer.Code != status {
		w.t.Errorf("%s %s: %d, want %d: %s", method, path, answer.Code, status, answer.Body)
	}
	return answer.Body.String()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
