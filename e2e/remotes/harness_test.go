// Package remotes_test runs the whole runtime against MCP servers, A2A peers and A2UI clients.
package remotes_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/tarski/tarski"
	"github.com/tarski/tarski/internal/app/apptest"
	"github.com/tarski/tarski/internal/diag/diagtest"
	"github.com/tarski/tarski/internal/surface/api/apitest"
)

const (
	admin  = "admin-token"
	secret = "s3cret-token-of-the-remote"
	// big does not survive a float64.
	big = "9007199254740993"
)

type raw = json.RawMessage

func TestMain(m *testing.M) {
	if len(os.Args) == 2 && os.Args[1] == serveCommand {
		serveStdio()
		return
	}
	_ = os.Setenv("REMOTE_TOKEN", secret)
	_ = os.Setenv("VIEWER_TOKEN", "viewer-token")
	_ = os.Setenv("OTHER_TOKEN", "other-token")
	os.Exit(m.Run())
}

// world is a runtime on a store on disk, with its API, and a clock that only the test moves.
type world struct {
	*tarski.Runtime
	t        *testing.T
	dir, api string
	register []tarski.Definition
	elapsed  atomic.Int64
	logs     notes
}

func write(t *testing.T, manifest, rules string) string {
	return apptest.Folder(t, map[string]string{"tarski.toml": manifest, "ontology/app.dh": rules})
}

func open(t *testing.T, manifest, rules string, register ...tarski.Definition) *world {
	t.Helper()
	w := &world{t: t, dir: write(t, manifest, rules), register: register}
	w.start()
	return w
}

func (w *world) now() time.Time { return time.Unix(1_900_000_000, w.elapsed.Load()) }

func (w *world) start() {
	w.t.Helper()
	rt, err := tarski.Open(w.t.Context(), tarski.Config{App: w.dir, Register: w.register, Now: w.now, Logger: slog.New(slog.NewTextHandler(&w.logs, nil))})
	must(w.t, err)
	w.Runtime, w.api = rt, serve(w.t, rt.Handler(admin))
	w.t.Cleanup(func() { must(w.t, rt.Close()) })
}

func (w *world) restart() {
	must(w.t, w.Close())
	w.start()
}

// advance lets d go by, with each retry and poll at its own time.
func (w *world) advance(d time.Duration) {
	for end := w.now().Add(d); ; {
		must(w.t, w.Idle(w.t.Context()))
		if !w.now().Before(end) {
			return
		}
		next := w.NextDue()
		if next.IsZero() || next.After(end) {
			next = end
		}
		w.elapsed.Add(int64(next.Sub(w.now())))
	}
}

func (w *world) send(token, method, path, body string) *http.Response {
	w.t.Helper()
	request, err := http.NewRequestWithContext(w.t.Context(), method, w.api+path, strings.NewReader(body))
	must(w.t, err)
	request.Header.Set("Authorization", "Bearer "+token)
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	must(w.t, err)
	return response
}

func (w *world) as(token, method, path, body string) gjson.Result {
	w.t.Helper()
	return gjson.Parse(apitest.Send(w.t, method, w.api+path, apitest.As(token, "Content-Type", "application/json"), body).Body)
}

func (w *world) get(path string) gjson.Result        { return w.as(admin, http.MethodGet, path, "") }
func (w *world) post(path, body string) gjson.Result { return w.as(admin, http.MethodPost, path, body) }

// effect gives the state and code of the one effect that there is.
func (w *world) effect() string {
	e := w.get("/v1/effects").Get("effects.0")
	return strings.TrimSpace(e.Get("state").Str + " " + e.Get("code").Str)
}

// call makes a journaled call, and says how it ended.
func (w *world) call(tool, input string) string {
	return ending(tarski.ToolNamed[raw, raw](tool).Call(w.t.Context(), w.Runtime, "main", "", raw(input)))
}

func (w *world) transient(tool, input string) string {
	return ending(tarski.ToolNamed[raw, raw](tool).InvokeTransient(w.t.Context(), w.Runtime, raw(input)))
}

// ending tells the classes apart. Under max_attempts = 1, only a call that was not taken is exhausted.
func ending(output raw, err error) string {
	if pending, ok := errors.AsType[*tarski.PendingError](err); ok {
		return pending.State + " " + pending.Code
	}
	if failed, ok := errors.AsType[*tarski.Failure](err); ok && failed.Code == "retry.exhausted" {
		return "exhausted " + strings.Split(failed.Message, ": ")[1]
	}
	if err != nil {
		return "failed " + tarski.ErrorCode(err)
	}
	return string(output)
}

func (w *world) stored() []byte {
	db, err := os.ReadFile(filepath.Join(w.dir, ".tarski", "store.db"))
	must(w.t, err)
	wal, _ := os.ReadFile(filepath.Join(w.dir, ".tarski", "store.db-wal"))
	return append(db, wal...)
}

func (w *world) keptNoSecret() {
	w.t.Helper()
	log := w.get("/v1/lineages/main/log").Raw
	contains(w.t, log, "[redacted]")
	if strings.Contains(log+w.logs.String(), secret) || bytes.Contains(w.stored(), []byte(secret)) {
		w.t.Error("the credential was kept")
	}
}

// notes is text that any goroutine may add to.
type notes struct {
	mu   sync.Mutex
	text strings.Builder
}

func (n *notes) Write(p []byte) (int, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.text.Write(p)
}

func (n *notes) String() string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.text.String()
}

func serve(t *testing.T, h http.Handler) string {
	server := httptest.NewServer(h)
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return server.URL
}

// resource is the table of a remote on loopback.
func resource(kind, name, url string) string {
	return "[resources." + kind + "." + name + "]\nbase_url = \"" + url + "\"\ntls = \"allow_http\"\nprivate_network = true\n" +
		"credential_ref = \"REMOTE_TOKEN\"\nretry.max_attempts = 1\n"
}

// nodeCommand is the command that runs one of the protocol's reference servers.
func nodeCommand(t *testing.T, server string) string {
	script, err := filepath.Abs("../testdata/mcp/node_modules/@modelcontextprotocol/" + server + "/dist/index.js")
	must(t, err)
	_, missing := os.Stat(script)
	if _, err := exec.LookPath("node"); err != nil || missing != nil {
		const needs = "this needs node, and npm ci in e2e/testdata/mcp"
		if os.Getenv("CI") == "true" {
			t.Fatal(needs)
		}
		t.Skip(needs)
	}
	return `"node", '` + script + `'`
}

// until waits for what another process brings about, and sends no word of.
func until(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting until " + what)
		}
	}
}

var must = diagtest.Must

func same[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got  %v\nwant %v", any(got), any(want))
	}
}

func contains(t *testing.T, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("%.900s\ndoes not have %s", got, want)
	}
}
