package cli_test

import (
	"context"
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tarski/tarski"
	"github.com/tarski/tarski/cli"
)

var release = flag.String("release", "", "write testdata/released/NAME with this version, to be kept unchanged")

const (
	releasedKey      = "000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f"
	releasedBlob     = "a kept blob"
	releasedManifest = `
[[mappers]]
kind = "order"
relation = "order"
columns = { id = "id", email = "email" }
key = ["id"]
sensitive = ["email"]

[[mappers]]
kind = "effect.result"
intent = "intent.pay"
relation = "paid"
columns = { id = "identity.id" }

[capabilities]
http_clients = ["pay"]

[capabilities.intents."intent.pay"]
capability = "http.fetch"
resource = "pay"
request = { method = "POST", path = "/$id" }

[capabilities.intents."intent.remind"]
capability = "timer.schedule"

[resources.http.pay]
base_url = %q
tls = "allow_http"
private_network = true
`
	releasedRules = `
relation order(id: text, email: text)
relation paid(id: text)
relation intent.pay(id: text)
relation intent.remind(id: text, at: text)
rule intent.pay(id) :- order(id, _).
rule intent.remind(id, "9000-01-01T00:00:00Z") :- paid(id).
invariant no_bad(id) never order(id, _), id == "bad".
`
)

var (
	releasedTool = tarski.NewTool("repeat", func(_ context.Context, n int) (string, error) { return strings.Repeat("x", n), nil }, tarski.Declaration{})
	releasedGo   = tarski.NewSignal[int]("go")
	releasedFlow = tarski.NewWorkflow("flow", func(f *tarski.Flow, n int) (int, error) {
		large, err := releasedTool.Execute(f, "large", n)
		more, waitErr := releasedGo.Wait(f, "deadline", 200*365*24*time.Hour)
		return len(large) + more, errors.Join(err, waitErr)
	})
)

// inReleased runs a command on the app in dir, and returns what it printed.
func inReleased(t *testing.T, dir string, status int, stdin string, args ...string) string {
	t.Helper()
	stdout, stderr := runTo(t, status, cli.Process{
		Args: append(args, "--app", dir), Stdin: strings.NewReader(stdin),
		Getenv: os.Getenv, Register: []tarski.Definition{releasedTool, releasedFlow},
	})
	return stdout + stderr
}

// TestReleasedStoresOpenWhole holds this version to every store that an earlier one has left.
func TestReleasedStoresOpenWhole(t *testing.T) {
	t.Setenv("TARSKI_KEY", releasedKey)
	if *release != "" {
		writeReleased(t, filepath.Join("testdata", "released", *release))
	}
	kept, _ := filepath.Glob("testdata/released/*")
	if len(kept) == 0 {
		t.Fatal("no released store is kept")
	}
	for _, from := range kept {
		dir := t.TempDir()
		must(t, os.CopyFS(dir, os.DirFS(from)))
		t.Setenv("TARSKI_STORE", filepath.Join(dir, "store.db"))
		expectReleased(t, from, dir, []releasedStep{
			{command: "replay"},
			{command: "facts order --reveal --json", want: `{"id":"lost","email":"c@example.com"}`},
			{command: "facts paid --json", want: `{"id":"good"}`},
			{command: "reconcile inspect --json", want: `"code":"http.status.500"`},
			{command: "effects list --intent remind --json", want: `"not_before":"9000-01-01T00:00:00Z"`},
			{command: "holds list --json", want: `"code":"invariant.violated"`},
			{command: "work-queue list --json", want: `"paused":true`},
			{command: "append - --json", stdin: `{"kind":"order","id":"1","payload":{"id":"good","email":"a@example.com"}}`, want: `"duplicate":true`},
			{command: "store prune"},
			{command: "workflows signal run go 1"},
			{command: "workflows inspect run --json", want: `"output":300001`},
			{command: "replay"},
		})
		if filepath.Base(from) == "v1" { // it had no deletion and no backup
			continue
		}
		expectReleased(t, from, dir, []releasedStep{
			{command: "log --lineage gone", status: 2, want: "lineage.deleted"},
			{command: fmt.Sprintf("blobs get sha256:%x", sha256.Sum256([]byte(releasedBlob))), want: releasedBlob},
			{command: "restore " + filepath.Join(dir, "backup.db")},
			{command: "reconcile inspect --json", want: `"code":"store.restored"`},
			{command: "replay"},
		})
		t.Setenv("TARSKI_STORE", filepath.Join(dir, "restored.db"))
		expectReleased(t, from, dir, []releasedStep{
			{command: "restore --status --json", want: `"reason":"all is redelivered"`},
			{command: "effects list --state blocked --json", want: `"code":"store.restored"`},
			{command: "replay"},
		})
	}
}

type releasedStep struct {
	command, stdin, want string
	status               int
}

func expectReleased(t *testing.T, from, dir string, steps []releasedStep) {
	t.Helper()
	for _, s := range steps {
		if out := inReleased(t, dir, s.status, s.stdin, strings.Fields(s.command)...); !strings.Contains(out, s.want) {
			t.Errorf("%s: %s printed %s", from, s.command, out)
		}
	}
}

func writeReleased(t *testing.T, dir string) {
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/lost" {
			w.WriteHeader(http.StatusInternalServerError)
		}
	}))
	defer provider.Close()
	scratch := filepath.Join(t.TempDir(), "store.db")
	t.Setenv("TARSKI_STORE", scratch)
	if err := errors.Join(
		os.Mkdir(dir, 0o755), os.Mkdir(filepath.Join(dir, "ontology"), 0o755),
		os.WriteFile(filepath.Join(dir, "tarski.toml"), fmt.Appendf(nil, releasedManifest, provider.URL), 0o644),
		os.WriteFile(filepath.Join(dir, "ontology", "orders.dh"), []byte(releasedRules), 0o644),
	); err != nil {
		t.Fatal(err)
	}
	inReleased(t, dir, 0, "", "workflows", "start", "flow", "300000", "--lineage", "run")
	inReleased(t, dir, 3, `{"kind":"order","id":"1","payload":{"id":"good","email":"a@example.com"}}
		{"kind":"order","payload":{"id":"bad","email":"b@example.com"}}
		{"kind":"order","payload":{"id":"lost","email":"c@example.com"}}`, "run", "-")
	inReleased(t, dir, 0, "", "work-queue", "pause", "pay")
	inReleased(t, dir, 0, `{"kind":"note"}`, "append", "-", "--lineage", "gone")
	inReleased(t, dir, 0, "", "lineage", "delete", "gone")
	inReleased(t, dir, 0, releasedBlob, "blobs", "put", "-")
	keep := func(name, from string) {
		stored, err := os.ReadFile(from)
		if err == nil {
			err = os.WriteFile(filepath.Join(dir, name), stored, 0o644)
		}
		must(t, err)
	}
	keep("store.db", scratch)

	backup := scratch + ".backup"
	inReleased(t, dir, 0, "", "backup", backup)
	keep("backup.db", backup)
	inReleased(t, dir, 0, "", "restore", backup)
	inReleased(t, dir, 0, `{"kind":"order","payload":{"id":"again","email":"d@example.com"}}`, "append", "-")
	inReleased(t, dir, 0, "", "restore", "--end", "--reason", "all is redelivered")
	keep("restored.db", scratch)
}
