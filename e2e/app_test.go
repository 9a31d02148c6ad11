//go:build unix

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/tarski/tarski/internal/app/apptest"
)

// The exit statuses.
const (
	fine          = 0
	failed        = 1
	badInput      = 2
	needsOperator = 3
)

// app is a folder to run commands in.
type app struct {
	t   *testing.T
	dir string
	// env is the whole environment of its commands.
	env []string
	// ran has every command so far.
	ran []*process
}

func emptyFolder(t *testing.T) *app {
	return &app{t: t, dir: t.TempDir(), env: []string{"PATH=" + filepath.Dir(binary) + ":" + os.Getenv("PATH")}}
}

// newApp copies an app from testdata, and points its one resource at the provider. Settings are
// added to that resource's table, which they may follow with others.
func newApp(t *testing.T, name string, p *provider, settings ...string) *app {
	t.Helper()
	a := emptyFolder(t)
	must(t, os.CopyFS(a.dir, os.DirFS(filepath.Join("testdata", name))))
	a.write("tarski.toml", a.read("tarski.toml")+fmt.Sprintf(`
[resources.http.provider]
base_url = %q
tls = "allow_http"
private_network = ["127.0.0.1/32"]
`, p.URL)+strings.Join(settings, "\n")+"\n")
	return a
}

func (a *app) read(name string) string {
	a.t.Helper()
	return apptest.Read(a.t, a.dir, name)
}

func (a *app) write(name, text string) {
	a.t.Helper()
	apptest.Write(a.t, a.dir, name, text)
}

func (a *app) editManifest(old, replacement string) {
	a.t.Helper()
	apptest.Edit(a.t, a.dir, "tarski.toml", old, replacement)
}

func (a *app) feed(stdin string, args ...string) *process {
	a.t.Helper()
	p := startProcess(a.t, a.dir, a.env, stdin, binary, args...)
	a.ran = append(a.ran, p)
	return p
}

func (a *app) start(args ...string) *process {
	a.t.Helper()
	return a.feed("", args...)
}

func (a *app) run(status int, args ...string) *process {
	a.t.Helper()
	return a.start(args...).exits(status)
}

// work runs until nothing is due, after appending the observations.
func (a *app) work(status int, observations ...string) *process {
	a.t.Helper()
	if len(observations) == 0 {
		return a.run(status, "run")
	}
	return a.feed(strings.Join(observations, "\n"), "run", "-").exits(status)
}

func (a *app) append(observations ...string) {
	a.t.Helper()
	a.feed(strings.Join(observations, "\n"), "append", "-").exits(fine)
}

func (a *app) rows(args ...string) []fields {
	a.t.Helper()
	return decodeLines(a.t, a.run(fine, append(args, "--json")...).stdout.String())
}

func (a *app) facts(relation, columns string) []string {
	a.t.Helper()
	return pick(a.rows("facts", relation), columns)
}

func (a *app) effects(paths string) []string {
	a.t.Helper()
	return pick(a.rows("effects", "list"), paths)
}

// awaitSucceeded asks a running server until so many effects have succeeded.
func (a *app) awaitSucceeded(count int) {
	a.t.Helper()
	for deadline := time.Now().Add(patience); len(a.rows("effects", "list", "--state", "succeeded")) != count; {
		if time.Now().After(deadline) {
			a.t.Fatalf("want %d successes, have %q", count, a.effects("state code"))
		}
	}
}

// same requires the lines, in any order.
func same(t *testing.T, got []string, want ...string) {
	t.Helper()
	if diff := cmp.Diff(slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(got)), cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
