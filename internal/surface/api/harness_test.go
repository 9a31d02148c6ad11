package api_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/tarski/tarski/internal/app"
	"github.com/tarski/tarski/internal/app/apptest"
	"github.com/tarski/tarski/internal/node"
	"github.com/tarski/tarski/internal/node/nodetest"
	"github.com/tarski/tarski/internal/surface/api"
	"github.com/tarski/tarski/internal/surface/api/apitest"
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
	return nodetest.Open(t, node.Config{App: apptest.Load(t, files)})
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

func (s server) do(method, path, body string) apitest.Reply {
	return s.doAs("Bearer "+token, method, path, body)
}

func (s server) doAs(authorization, method, path, body string) apitest.Reply {
	return apitest.Send(s.t, method, s.url+path, http.Header{"Authorization": {authorization}}, body)
}

func decoded[T any](t *testing.T, r apitest.Reply) (out T) {
	t.Helper()
	if err := json.Unmarshal([]byte(r.Body), &out); err != nil || r.Status != http.StatusOK {
		t.Fatalf("status %d, %v: %.300s", r.Status, err, r.Body)
	}
	return out
}

func wantProblem(t *testing.T, r apitest.Reply, status int, code string) (p api.Problem) {
	t.Helper()
	err := json.Unmarshal([]byte(r.Body), &p)
	if err != nil || r.Status != status || p.Status != status || p.Code != code || p.Detail == "" || r.Header.Get("Content-Type") != api.ProblemType {
		t.Errorf("want a problem %d %s, got %d %.300s", status, code, r.Status, r.Body)
	}
	return p
}
