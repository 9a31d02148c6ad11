package webhook_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tarski/tarski/internal/capability/httpfetch"
	"github.com/tarski/tarski/internal/diag/diagtest"
	"github.com/tarski/tarski/internal/node"
	"github.com/tarski/tarski/internal/record"
	"github.com/tarski/tarski/internal/surface/api"
	"github.com/tarski/tarski/internal/surface/api/apitest"
	"github.com/tarski/tarski/internal/surface/webhook/webhooktest"
	"github.com/tarski/tarski/internal/value"
)

const (
	secret     = "whsec_dGhlIGZpcnN0IHNlY3JldCBvZiBhbGwu"
	nextSecret = "whsec_dGhlIHNlY3JldCB0aGF0IGNvbWVzIG5leHQ="
)

var schemes = []string{"standard", "stripe", "github", "bearer"}

// site is the app in testdata, on SQLite behind a socket, with a provider that issues refunds.
type site struct {
	*node.Node
	t      *testing.T
	dir    string
	server *httptest.Server
	env    sync.Map
	clock  atomic.Int64
	// answering, if set, runs before the provider answers.
	answering atomic.Pointer[func()]
}

func start(t *testing.T) *site {
	s := &site{t: t, dir: t.TempDir()}
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if wait := s.answering.Load(); wait != nil {
			(*wait)()
		}
		id := "re_" + r.URL.Path[1:]
		if id == "re_odd" {
			id = "odd"
		}
		_ = json.NewEncoder(w).Encode(map[string]string{"id": id})
	}))
	t.Cleanup(provider.Close)
	s.must(os.CopyFS(s.dir, os.DirFS("testdata/app")))
	s.edit("PROVIDER", provider.URL)
	s.env.Store("SECRET", secret)
	s.clock.Store(1_900_000_000)
	s.open()
	t.Cleanup(s.close)
	return s
}

func (s *site) must(err error) { s.t.Helper(); diagtest.Must(s.t, err) }

func (s *site) edit(old, text string) {
	path := filepath.Join(s.dir, "tarski.toml")
	manifest, err := os.ReadFile(path)
	s.must(err)
	s.must(os.WriteFile(path, bytes.Replace(manifest, []byte(old), []byte(text), 1), 0o600))
}

func (s *site) now() time.Time { return time.Unix(s.clock.Load(), 0) }

func (s *site) open() {
	log, err := os.OpenFile(filepath.Join(s.dir, "log"), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	s.must(err)
	s.t.Cleanup(func() { _ = log.Close() })
	getenv := func(name string) string {
		text, _ := s.env.LoadOrStore(name, "")
		return text.(string)
	}
	config := node.Config{Now: s.now, HTTP: httpfetch.Env{Getenv: getenv}, Logger: slog.New(slog.NewTextHandler(log, nil))}
	s.Node, _, err = node.Location{App: s.dir}.Open(s.t.Context(), config, 0)
	s.must(err)
	_, err = s.Start(s.t.Context())
	s.must(err)
	s.server = httptest.NewServer(api.Handler(s.Node, "api-token"))
}

func (s *site) close() {
	s.server.Close()
	s.must(s.Close())
}

func (s *site) restart() {
	s.close()
	s.open()
}

type answer struct {
	Status            int
	Head              uint64
	Duplicate         bool
	Quarantined, Code string
	Detail            string
}

func (s *site) post(hook string, h http.Header, body string) (a answer) {
	r := apitest.Send(s.t, http.MethodPost, s.server.URL+"/hooks/"+hook, h, body)
	a.Status = r.Status
	if err := json.Unmarshal([]byte(r.Body), &a); err != nil {
		s.t.Error(err)
	}
	return a
}

func sign(hook, secret, id string, at time.Time, body string) http.Header {
	switch hook {
	case "stripe":
		return webhooktest.Stripe(secret, at, []byte(body))
	case "github":
		return webhooktest.GitHub(secret, id, "issues", []byte(body))
	case "bearer", "plain":
		return webhooktest.Bearer(secret)
	}
	return webhooktest.Standard(secret, id, at, []byte(body))
}

func (s *site) send(hook, id, body string) answer {
	return s.post(hook, sign(hook, secret, id, s.now(), body), body)
}

// expect compares an answer with text such as "200 duplicate" or "401 CODE".
func (s *site) expect(a answer, want string) {
	s.t.Helper()
	got := fmt.Sprintln(a.Status, a.Code, a.Quarantined, map[bool]string{true: "duplicate"}[a.Duplicate])
	if got = strings.Join(strings.Fields(got), " "); got != want {
		s.t.Errorf("got %s, want %s: %s", got, want, a.Detail)
	}
}

// expectRows compares one column of a relation, once all is quiet.
func (s *site) expectRows(relation string, column int, want ...string) {
	s.t.Helper()
	s.must(s.Idle(s.t.Context(), 0))
	var got []string
	_, err := s.Facts(s.t.Context(), node.FactsQuery{Lineage: "main", Relation: relation}, func(_ []value.Column, row value.Row) {
		got = append(got, row[column].String())
	})
	if s.must(err); !slices.Equal(got, want) {
		s.t.Errorf("%s: got %q, want %q", relation, got, want)
	}
}

// stored returns a lineage's deliveries, and fails unless there are so many.
func (s *site) stored(lineage string, want int) (entries []record.Entry) {
	s.t.Helper()
	for e, err := range s.Log(s.t.Context(), lineage, 0) {
		if s.must(err); e.Kind == "order.event" {
			entries = append(entries, e)
		}
	}
	if len(entries) != want {
		s.t.Fatalf("%s has %d deliveries, want %d", lineage, len(entries), want)
	}
	return entries
}

func note(id, text string) string {
	return `{"id": "` + id + `", "type": "noted", "text": "` + text + `"}`
}

func eachScheme(t *testing.T, test func(s *site, hook string)) {
	for _, hook := range schemes {
		t.Run(hook, func(t *testing.T) { test(start(t), hook) })
	}
}
