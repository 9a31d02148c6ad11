package api_test

import (
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tarski/tarski/internal/app"
	"github.com/tarski/tarski/internal/journal/sqlite"
	"github.com/tarski/tarski/internal/node"
	"github.com/tarski/tarski/internal/surface/api"
)

const (
	token        = "test-token"
	observations = "/v1/lineages/main/observations"
)

var notesApp = app.Files{
	"tarski.toml": []byte(`
[[mappers]]
kind = "note.added"
relation = "note"
columns = { n = "n", text = "text" }
defaults = { text = "" }
`),
	"ontology/notes.dh": []byte(`
relation note(n: int, text: text)
relation crossed(n: int, text: text)
rule crossed(n, text) :- note(n, _), note(0, text).
`),
}

func openNode(t testing.TB, files app.Files) *node.Node {
	t.Helper()
	a, err := app.Load(files)
	if err != nil {
		t.Fatal(err)
	}
	store, err := sqlite.Open(t.Context(), filepath.Join(t.TempDir(), "store.db"), sqlite.Options{})
	if err != nil {
		t.Fatal(err)
	}
	n, err := node.Open(t.Context(), node.Config{App: a, Store: store, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { n.Close() })
	return n
}

// server is the API of a node that has not been started, on a socket.
type server struct {
	t    *testing.T
	node *node.Node
	url  string
}

func serve(t *testing.T, files app.Files) server {
	t.Helper()
	n := openNode(t, files)
	s := httptest.NewServer(api.Handler(n, token))
	t.Cleanup(s.Close)
	return server{t: t, node: n, url: s.URL}
}

type reply struct {
	status int
	header http.Header
	body   string
}

func (s server) do(method, path, body string) reply {
	return s.doAs("Bearer "+token, method, path, strings.NewReader(body))
}

func (s server) doAs(authorization, method, path string, body io.Reader) reply {
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.url+path, body)
	if err != nil {
		s.t.Error(err)
		return reply{}
	}
	request.Header.Set("Authorization", authorization)
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		s.t.Error(err)
		return reply{}
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		s.t.Error(err)
	}
	return reply{response.StatusCode, response.Header, string(text)}
}

func decoded[T any](t *testing.T, r reply) (out T) {
	t.Helper()
	if err := json.Unmarshal([]byte(r.body), &out); err != nil || r.status != http.StatusOK {
		t.Fatalf("status %d, %v: %.300s", r.status, err, r.body)
	}
	return out
}

func wantProblem(t *testing.T, r reply, status int, code string) (p api.Problem) {
	t.Helper()
	err := json.Unmarshal([]byte(r.body), &p)
	if err != nil || r.status != status || p.Status != status || p.Code != code || p.Detail == "" || r.header.Get("Content-Type") != api.ProblemType {
		t.Errorf("want a problem %d %s, got %d %.300s", status, code, r.status, r.body)
	}
	return p
}
