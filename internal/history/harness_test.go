package history_test

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tarski/tarski/internal/app"
	"github.com/tarski/tarski/internal/diag/diagtest"
	"github.com/tarski/tarski/internal/history"
	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/journal/sqlite"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/node"
)

const manifest = `
app_id = "shop"

[[mappers]]
kind = "asked"
relation = "asked"
columns = { order = "order", cents = "cents" }
key = ["order"]

[capabilities]
http_clients = ["pay"]

[capabilities.intents."intent.refund"]
capability = "http.fetch"
resource = "pay"
identity_keys = ["order"]
request = { method = "POST", path = "/$order" }

[resources.http.pay]
base_url = "URL"
tls = "allow_http"
private_network = true
`

const rules = `relation asked(order: text, cents: int)
relation intent.refund(order: text, cents: int)
relation paid(order: text)
rule intent.refund(order, cents) :- asked(order, cents), cents > 0.
rule paid(order) :- effect.of.refund(e, order, _), effect.succeeded(e, _).
invariant small(order) never asked(order, cents), cents > 1000.
`

// shop is a store and a provider, which loses its answer for the order "lost".
type shop struct {
	*testing.T
	*node.Node
	ctx   context.Context
	store journal.Store
	path  string
	url   string
	sent  atomic.Int64
}

var ada = lineage.Operator{Actor: "ops", Reason: "checked by phone"}

func newShop(t *testing.T, edits ...string) *shop {
	s := &shop{T: t, ctx: t.Context(), path: filepath.Join(t.TempDir(), "store.db")}
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if s.sent.Add(1); r.URL.Path == "/lost" {
			w.WriteHeader(http.StatusBadGateway)
		}
	}))
	s.url = provider.URL
	t.Cleanup(provider.Close)
	t.Cleanup(func() { _ = s.Close() })
	s.deploy(edits...)
	return s
}

// files returns the app with each pair of edits made.
func (s *shop) files(edits ...string) app.Files {
	edit := strings.NewReplacer(append(edits, "URL", s.url)...).Replace
	return app.Files{"tarski.toml": []byte(edit(manifest)), "ontology/caf\xe9.dh": []byte(edit(rules))}
}

// deploy opens the store afresh under an edited app.
func (s *shop) deploy(edits ...string) {
	if s.Node != nil {
		s.check(s.Close())
	}
	s.store = must(sqlite.Open(s.ctx, s.path, sqlite.Options{}))
	s.Node = must(node.Open(s.ctx, node.Config{App: must(app.Load(s.files(edits...))), Store: s.store, Logger: slog.New(slog.DiscardHandler)}))
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func (s *shop) check(err error) { s.Helper(); diagtest.Must(s, err) }

func (s *shop) work() {
	s.Helper()
	if s.Session() == 0 {
		must(s.Start(s.ctx))
	}
	s.check(s.Idle(s.ctx, 0))
}

func asked(order string, cents int) lineage.Observation {
	return lineage.Observation{Kind: "asked", ID: fmt.Sprintf("%.40q-%d", order, cents), Payload: fmt.Appendf(nil, `{"order":"%s","cents":%d}`, order, cents)}
}

func (s *shop) ask(name, order string, cents int) uint64 {
	return must(s.Append(s.ctx, name, "till", []lineage.Observation{asked(order, cents)}))[0].Head
}

func (s *shop) effects(selection node.Selection) []lineage.EffectView {
	return must(s.Effects(s.ctx, selection, "", 0)).Effects
}

func (s *shop) plan(edits ...string) *history.Plan {
	return must(s.Plan(s.ctx, s.files(edits...), "", 2))
}

func (s *shop) replaysClean() {
	s.Helper()
	for _, result := range must(s.Replay(s.ctx, "")) {
		if !result.OK {
			s.Fatalf("%+v", result)
		}
	}
}

// contents describes all that the store holds.
func (s *shop) contents() string {
	return fmt.Sprint(must(s.store.Lineages(s.ctx, journal.Query{})), must(s.store.Keys(s.ctx, "")), string(must(s.store.Get(s.ctx, "deployed"))))
}

func (s *shop) shows(text string, parts ...string) {
	s.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			s.Fatalf("no %q in:\n%s", part, text)
		}
	}
}

func (s *shop) refused(err error, code string) { s.Helper(); diagtest.Fails(s, err, code) }
