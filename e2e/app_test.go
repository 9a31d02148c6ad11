//go:build unix

package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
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
	text, err := os.ReadFile(filepath.Join(a.dir, name))
	must(a.t, err)
	return string(text)
}

func (a *app) write(name, text string) {
	a.t.Helper()
	path := filepath.Join(a.dir, name)
	must(a.t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(a.t, os.WriteFile(path, []byte(text), 0o600))
}

func (a *app) editManifest(old, replacement string) {
	a.t.Helper()
	const name = "tarski.toml"
	text := a.read(name)
	if !strings.Contains(text, old) {
		a.t.Fatalf("%s does not have %q", name, old)
	}
	a.write(name, strings.ReplaceAll(text, old, replacement))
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

// fields is a JSON object. Numbers that were read are exact.
type fields map[string]any

func observation(kind string, payload fields) string {
	line, err := json.Marshal(fields{"kind": kind, "payload": payload})
	if err != nil {
		panic(err)
	}
	return string(line)
}

// at returns the value at a dotted path, as text.
func (f fields) at(path string) string {
	var v any = map[string]any(f)
	for step := range strings.SplitSeq(path, ".") {
		object, _ := v.(map[string]any)
		v = object[step]
	}
	if v == nil {
		return ""
	}
	return fmt.Sprint(v)
}

func decodeLines(t *testing.T, text string) (rows []fields) {
	t.Helper()
	for line := range strings.Lines(text) {
		var row fields
		decoder := json.NewDecoder(strings.NewReader(line))
		decoder.UseNumber()
		if err := decoder.Decode(&row); err != nil {
			t.Fatalf("%v in the line %q", err, line)
		}
		rows = append(rows, row)
	}
	return rows
}

func (a *app) rows(args ...string) []fields {
	a.t.Helper()
	return decodeLines(a.t, a.run(fine, append(args, "--json")...).stdout.String())
}

// pick returns, for each row, the values at the space-separated paths.
func pick(rows []fields, paths string) (lines []string) {
	for _, row := range rows {
		var values []string
		for path := range strings.FieldsSeq(paths) {
			values = append(values, row.at(path))
		}
		lines = append(lines, strings.TrimSpace(strings.Join(values, " ")))
	}
	return lines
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
