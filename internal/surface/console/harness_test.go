package console_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tarski/tarski"
	"github.com/tarski/tarski/internal/app"
	"github.com/tarski/tarski/internal/app/apptest"
	"github.com/tarski/tarski/internal/capability/httpfetch"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/diag/diagtest"
	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/journal/sqlite"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/node"
	"github.com/tarski/tarski/internal/node/nodetest"
	"github.com/tarski/tarski/internal/surface/api"
)

const (
	adminToken = "canary-admin-token"
	// Each amount leaves its order in one state.
	succeeds, held, fails, parks, blocks, waits = 200, 201, 402, 500, 1, 1000
)

var awaitGo = tarski.NewWorkflow("await-go", func(f *tarski.Flow, _ struct{}) (string, error) {
	return tarski.NewSignal[string]("go").Wait(f, "patience", time.Hour)
})

var faulty = tarski.NewWorkflow("faulty", func(*tarski.Flow, struct{}) (string, error) { panic("out of order") })

// desk is a started node on a socket, with a provider that echoes its credential.
type desk struct {
	t     testing.TB
	node  *node.Node
	store journal.Store
	url   string
	sent  atomic.Int64
	// full has the store refuse every commit, and the probe that follows.
	full atomic.Bool
	// tokens overrides variables, each of which is otherwise "canary-" and its name.
	tokens sync.Map
}

type fillable struct {
	journal.Store
	full *atomic.Bool
}

var errFull = diag.New("store.unavailable", "the disk is full").WithClass(diag.Unavailable)

func (s fillable) Append(ctx context.Context, writes []journal.Write) error {
	if s.full.Load() {
		return errFull
	}
	return s.Store.Append(ctx, writes)
}

func (s fillable) Put(ctx context.Context, key string, value []byte) error {
	if s.full.Load() && key == "probe" {
		return errFull
	}
	return s.Store.Put(ctx, key, value)
}

var must = diagtest.Must

func newDesk(t testing.TB, prepare ...func(journal.Store)) *desk {
	t.Helper()
	d := &desk{t: t}
	d.tokens.Store("UNSET_TOKEN", "")
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		d.sent.Add(1)
		status, _ := strconv.Atoi(r.URL.Path[1:])
		w.Header().Set("X-Echo", r.Header.Get("Authorization"))
		w.WriteHeader(status)
		fmt.Fprintf(w, `{"id": "p-1", "echo": %q}`, r.Header.Get("Authorization"))
	}))
	t.Cleanup(provider.Close)
	files, err := app.Read("testdata/desk")
	must(t, err)
	files["tarski.toml"] = []byte(strings.ReplaceAll(string(files["tarski.toml"]), `"PROVIDER"`, strconv.Quote(provider.URL)))
	a := apptest.Load(t, files)
	dir := t.TempDir()
	d.store, err = sqlite.Open(t.Context(), filepath.Join(dir, "store.db"), sqlite.Options{})
	must(t, err)
	for _, step := range prepare {
		step(d.store)
	}
	config := node.Config{App: a, Store: fillable{d.store, &d.full}, Register: node.Definitions[tarski.Definition](awaitGo, faulty), HTTP: httpfetch.Env{Getenv: d.getenv}}
	config.Key.File = filepath.Join(dir, "key")
	d.node = nodetest.Start(t, config)
	d.url = d.serve(api.Handler(d.node, adminToken))
	return d
}

func (d *desk) serve(h http.Handler) string {
	s := httptest.NewServer(h)
	d.t.Cleanup(s.Close)
	return s.URL + "/"
}

func (d *desk) getenv(name string) string {
	token, _ := d.tokens.LoadOrStore(name, "canary-"+name)
	return token.(string)
}

// try appends an order for each amount, and does not wait for what follows.
func (d *desk) try(name, kind, order string, amounts ...int) error {
	var batch []lineage.Observation
	for i, cents := range amounts {
		batch = append(batch, lineage.Observation{Kind: kind, Payload: fmt.Appendf(nil, `{"order": %q, "cents": %d}`, fmt.Sprint(order, i), cents)})
	}
	_, err := d.node.Append(d.t.Context(), name, "test", batch)
	return err
}

func (d *desk) append(name, kind, order string, amounts ...int) {
	d.t.Helper()
	must(d.t, d.try(name, kind, order, amounts...))
	d.rest()
}

// holdMany leaves a hold in each of so many lineages.
func (d *desk) holdMany(prefix string, lineages int) {
	d.t.Helper()
	for i := range lineages {
		must(d.t, d.try(fmt.Sprint(prefix, i), "requested", "o", held))
	}
}

func (d *desk) startRun(workflow, name string) {
	d.t.Helper()
	_, err := d.node.StartRun(d.t.Context(), node.Start{Workflow: workflow, Lineage: name})
	must(d.t, err)
}

func (d *desk) rest() { must(d.t, d.node.Idle(d.t.Context(), 0)) }

// fill leaves one of everything in a lineage.
func (d *desk) fill(name, kind, order string) {
	d.t.Helper()
	d.append(name, kind, order, succeeds, held, fails, parks, blocks, waits)
	_, err := d.node.Receive(d.t.Context(), d.node.App().Webhooks["bank"], node.Delivery{Payload: []byte(`{}`)})
	must(d.t, err)
	d.startRun("await-go", name+"-run")
	d.rest()
}

// effect returns the only one in a state.
func (d *desk) effect(name, state string) lineage.EffectView {
	d.t.Helper()
	page, err := d.node.Effects(d.t.Context(), node.Selection{Lineage: name, State: state}, "", 0)
	if err != nil || len(page.Effects) != 1 {
		d.t.Fatalf("%d effects are %s (%v)", len(page.Effects), state, err)
	}
	return page.Effects[0]
}

func pageOf(e lineage.EffectView) string { return "effect?lineage=" + e.Lineage + "&id=" + e.ID }

// log returns what a lineage has on record.
func (d *desk) log(name string) string {
	var b strings.Builder
	for entry, err := range d.node.Log(d.t.Context(), name, 0) {
		must(d.t, err)
		fmt.Fprintf(&b, "%s by %s: %s %s\n", entry.Kind, entry.Actor, entry.Reason, entry.Payload)
	}
	return b.String()
}

// stored describes every lineage and entry in the store.
func (d *desk) stored() string {
	all, err := d.store.Lineages(d.t.Context(), journal.Query{})
	must(d.t, err)
	keys, err := d.store.Keys(d.t.Context(), "")
	must(d.t, err)
	text := fmt.Sprint(all)
	for _, key := range keys {
		entry, err := d.store.Get(d.t.Context(), key)
		must(d.t, err)
		text += key + string(entry)
	}
	return text
}
