package tarski_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/tarski/tarski"
	"github.com/tarski/tarski/internal/diag/diagtest"
	"github.com/tarski/tarski/tarskitest"
)

var must = diagtest.Must

func open(t *testing.T, c tarski.Config) *tarski.Runtime {
	t.Helper()
	rt, err := tarski.Open(t.Context(), c)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = rt.Close() })
	return rt
}

func memory(t *testing.T, definitions ...tarski.Definition) *tarskitest.Runtime {
	return tarskitest.Open(t, tarski.Config{Register: definitions})
}

// deploys opens one store again and again, each time with other code.
type deploys struct {
	t    *testing.T
	path string
	rt   *tarski.Runtime
}

func newDeploys(t *testing.T) *deploys {
	return &deploys{t: t, path: filepath.Join(t.TempDir(), "store.db")}
}

func (d *deploys) of(definitions ...tarski.Definition) *tarski.Runtime {
	d.t.Helper()
	if d.rt != nil {
		must(d.t, d.rt.Idle(d.t.Context()))
		must(d.t, d.rt.Close())
	}
	d.rt = open(d.t, tarski.Config{Store: d.path, Register: definitions})
	return d.rt
}

// storeBytes returns all that is on disk of a store that may be open.
func storeBytes(t *testing.T, path string) []byte {
	t.Helper()
	db, err := os.ReadFile(path)
	must(t, err)
	wal, _ := os.ReadFile(path + "-wal")
	return append(db, wal...)
}

// askAPI makes a request as admin, which is a POST if it has a body.
func askAPI(t *testing.T, rt *tarski.Runtime, path, body string) string {
	method := http.MethodGet
	if body != "" {
		method = http.MethodPost
	}
	r, w := httptest.NewRequestWithContext(t.Context(), method, path, strings.NewReader(body)), httptest.NewRecorder()
	r.Header.Set("Authorization", "Bearer t")
	rt.Handler("t").ServeHTTP(w, r)
	return w.Body.String()
}

func identity[T any](_ context.Context, in T) (T, error) { return in, nil }

// trace is the calls that tools have had.
type trace struct {
	mu    sync.Mutex
	calls []string
}

// tool returns a tool that notes its input and gives it back.
func (tr *trace) tool() *tarski.Tool[string, string] {
	return tarski.NewTool("echo", func(_ context.Context, in string) (string, error) {
		tr.mu.Lock()
		defer tr.mu.Unlock()
		tr.calls = append(tr.calls, in)
		return in, nil
	}, tarski.Declaration{})
}

func (tr *trace) expect(t *testing.T, want string) {
	t.Helper()
	tr.mu.Lock()
	defer tr.mu.Unlock()
	if got := strings.Join(tr.calls, " "); got != want {
		t.Errorf("the tools were called with %q, want %q", got, want)
	}
}

var proceed = tarski.NewSignal[string]("proceed")

// sequence is a workflow that calls a tool with each word, or waits for a signal at "|".
func sequence(tool *tarski.Tool[string, string], words string) *tarski.Workflow[string, string] {
	return tarski.NewWorkflow("sequence", func(f *tarski.Flow, in string) (string, error) {
		for word := range strings.FieldsSeq(words) {
			var err error
			if word == "|" {
				word, err = proceed.Next(f).Get()
			} else {
				word, err = tool.Execute(f, word, word)
			}
			if err != nil {
				return "", err
			}
			in += " " + word
		}
		return in, nil
	})
}
