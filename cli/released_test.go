package cli_test

import (
	"context"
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
	stdout, _ := runTo(t, status, cli.Process{
		Args: append(args, "--app", dir), Stdin: strings.NewReader(stdin),
		Getenv: os.Getenv, Register: []tarski.Definition{releasedTool, releasedFlow},
	})
	return stdout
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
		if err := os.CopyFS(dir, os.DirFS(from)); err != nil {
			t.Fatal(err)
		}
		t.Setenv("TARSKI_STORE", filepath.Join(dir, "store.db"))
		for _, c := range []struct{ command, stdin, want string }{
			{"replay", "", ""},
			{"facts order --reveal --json", "", `{"id":"lost","email":"c@example.com"}`},
			{"facts paid --json", "", `{"id":"good"}`},
			{"reconcile inspect --json", "", `"code":"http.status.500"`},
			{"effects list --intent remind --json", "", `"not_before":"9000-01-01T00:00:00Z"`},
			{"holds list --json", "", `"code":"invariant.violated"`},
			{"work-queue list --json", "", `"paused":true`},
			{"append - --json", `{"kind":"order","id":"1","payload":{"id":"good","email":"a@example.com"}}`, `"duplicate":true`},
			{"workflows signal run go 1", "", ""},
			{"workflows inspect run --json", "", `"output":300001`},
			{"replay", "", ""},
		} {
			if out := inReleased(t, dir, 0, c.stdin, strings.Fields(c.command)...); !strings.Contains(out, c.want) {
				t.Errorf("%s: %s printed %s", from, c.command, out)
			}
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
	stored, err := os.ReadFile(scratch)
	if err == nil {
		err = os.WriteFile(filepath.Join(dir, "store.db"), stored, 0o644)
	}
	if err != nil {
		t.Fatal(err)
	}
}
