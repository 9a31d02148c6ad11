package node_test

import (
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tarski/tarski/internal/app"
	"github.com/tarski/tarski/internal/capability/httpfetch"
	"github.com/tarski/tarski/internal/diag/diagtest"
	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/journal/sqlite"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/node"
	"github.com/tarski/tarski/internal/value"
)

// jobsManifest takes the binding's extra keys, the resource's extra keys, and further tables.
const jobsManifest = `
[[mappers]]
kind = "job"
relation = "job"
columns = { name = "name", group = "group", rank = "rank" }
defaults = { group = "", rank = 0 }

[[mappers]]
kind = "effect.result"
intent = "intent.work"
relation = "worked"
columns = { name = "identity.name" }

[capabilities]
http_clients = ["api"]

[capabilities.intents."intent.work"]
capability = "http.fetch"
resource = "api"
identity_keys = ["name"]
%s

[resources.http.api]
base_url = "PROVIDER"
tls = "allow_http"
private_network = true
%s

%s
`

const jobsRules = `
relation job(name: text, group: text, rank: int)
relation worked(name: text)
relation intent.work(name: text, group: text, rank: int)
rule intent.work(name, group, rank) :- job(name, group, rank).
`

const (
	post      = `request = { method = "POST", path = "/$name" }` + "\n"
	keyedPost = `request = { method = "POST", path = "/$name", idempotency_key = "${effect.id}" }` + "\n"
)

// jobs is an app that sends one request for each job.
type jobs struct{ binding, resource, tables, rules string }

// world is a node on a real store, with a clock that tests move and a provider that counts.
type world struct {
	*node.Node
	t     *testing.T
	app   jobs
	path  string
	url   string
	store *flakyStore

	mu       sync.Mutex
	now      time.Time
	env      map[string]string
	received []request
	// answer is the provider. It runs without the lock, and may block.
	answer func(w http.ResponseWriter, r request)
}

var epoch = time.Date(2031, 3, 1, 12, 0, 0, 0, time.UTC)

func newWorld(t *testing.T, a jobs) *world {
	t.Helper()
	w := &world{t: t, app: a, path: filepath.Join(t.TempDir(), "store.db"), now: epoch, env: map[string]string{}}
	provider := httptest.NewServer(http.HandlerFunc(w.receive))
	w.url = provider.URL
	t.Cleanup(provider.Close)
	t.Cleanup(w.close)
	return w
}

func startWorld(t *testing.T, a jobs) *world {
	t.Helper()
	w := newWorld(t, a)
	w.restart()
	return w
}

func (w *world) locked(f func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	f()
}

func (w *world) clock() (now time.Time) {
	w.locked(func() { now = w.now })
	return now
}

func (w *world) getenv(name string) (v string) {
	w.locked(func() { v = w.env[name] })
	return v
}

func (w *world) must(err error) { w.t.Helper(); diagtest.Must(w.t, err) }

func (w *world) close() {
	if w.Node != nil {
		_ = w.Close() // a store that is still failing may make it fail
		w.Node = nil
	}
}

// open replaces the node with one that has not started.
func (w *world) open() error {
	w.close()
	manifest := fmt.Sprintf(jobsManifest, w.app.binding, w.app.resource, w.app.tables)
	a, err := app.Load(app.Files{
		"tarski.toml":      []byte(strings.ReplaceAll(manifest, "PROVIDER", w.url)),
		"ontology/jobs.dh": []byte(jobsRules + w.app.rules),
	})
	if err != nil {
		return err
	}
	store, err := sqlite.Open(w.t.Context(), w.path, sqlite.Options{})
	if err != nil {
		return err
	}
	w.store = &flakyStore{Store: store}
	w.Node, err = node.Open(w.t.Context(), node.Config{
		App: a, Store: w.store, Now: w.clock, HTTP: httpfetch.Env{Getenv: w.getenv}, Logger: slog.New(slog.DiscardHandler),
	})
	return err
}

func (w *world) restart() {
	w.t.Helper()
	w.must(w.open())
	_, err := w.Start(w.t.Context())
	w.must(err)
}

// crash loses everything that the node would still write, as a kill does. unblock lets its attempts end.
func (w *world) crash(unblock func()) {
	w.store.failWith(func(int) (bool, error) { return false, journal.Corrupt("killed") })
	unblock()
	w.close()
}

func (w *world) idle() {
	w.t.Helper()
	w.must(w.Idle(w.t.Context(), 0))
}

func (w *world) jump(d time.Duration) { w.locked(func() { w.now = w.now.Add(d) }) }

// pass moves the clock and lets all that is due happen.
func (w *world) pass(d time.Duration) {
	w.t.Helper()
	w.jump(d)
	w.idle()
}

func job(name, group string, rank int) lineage.Observation {
	return lineage.Observation{Kind: "job", ID: name, Payload: fmt.Appendf(nil, `{"name":%q,"group":%q,"rank":%d}`, name, group, rank)}
}

func (w *world) observe(name string, observations ...lineage.Observation) {
	w.t.Helper()
	_, err := w.Append(w.t.Context(), name, "test", observations)
	w.must(err)
}

// submit appends jobs to main one at a time.
func (w *world) submit(names ...string) {
	w.t.Helper()
	for _, name := range names {
		w.observe("main", job(name, "", 0))
	}
}

func (w *world) effects(s node.Selection) []lineage.EffectView {
	w.t.Helper()
	page, err := w.Effects(w.t.Context(), s, "", 0)
	w.must(err)
	return page.Effects
}

func (w *world) effect(name string) lineage.EffectView {
	w.t.Helper()
	for _, e := range w.effects(node.Selection{}) {
		if string(e.Identity) == fmt.Sprintf(`{"name":%q}`, name) {
			return e
		}
	}
	w.t.Fatalf("no effect for %s", name)
	return lineage.EffectView{}
}

// expect checks an effect's "state code attempts".
func (w *world) expect(name, want string) lineage.EffectView {
	w.t.Helper()
	e := w.effect(name)
	if got := strings.Join(strings.Fields(fmt.Sprint(e.State, " ", e.Code, " ", e.Attempts)), " "); got != want {
		w.t.Fatalf("%s is %q (%s), want %q", name, got, e.Detail, want)
	}
	return e
}

func (w *world) rows(name, relation string) (rows []string) {
	w.t.Helper()
	_, err := w.Facts(w.t.Context(), node.FactsQuery{Lineage: name, Relation: relation}, func(_ []value.Column, row value.Row) {
		rows = append(rows, row.Fact(""))
	})
	w.must(err)
	return rows
}

func (w *world) control(change node.QueueChange) {
	w.t.Helper()
	_, err := w.ControlQueue(w.t.Context(), "api", change, lineage.Operator{Actor: "test"})
	w.must(err)
}
