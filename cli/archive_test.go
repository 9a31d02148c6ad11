package cli_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/tarski/tarski/cli"
	"github.com/tarski/tarski/internal/app/apptest"
)

// archive is an app whose effects are timers far off, so that a server has nothing to send.
type archive struct {
	*testing.T
	dir   string
	stdin string
}

func newArchive(t *testing.T) *archive {
	a := &archive{T: t, dir: t.TempDir()}
	a.write("tarski.toml", `
mappers = [{ kind = "asked", relation = "asked", columns = { order = "order", cents = "cents" } }]
capabilities.intents."intent.remind".capability = "timer.schedule"
`)
	a.write("ontology/a.dh", `relation asked(order: text, cents: int)
relation intent.remind(order: text, after: text)
rule intent.remind(order, "7d") :- asked(order, cents), cents > 10.
`)
	a.write("fixtures/week.jsonl", `{"kind":"asked","payload":{"order":"a","cents":50}}
{"kind":"asked","payload":{"order":"b","cents":5}}
`)
	return a
}

func (a *archive) path(name string) string { return filepath.Join(a.dir, name) }

func (a *archive) write(name, text string) { apptest.Write(a.T, a.dir, name, text) }

func (a *archive) edit(name, old, replacement string) {
	apptest.Edit(a.T, a.dir, name, old, replacement)
}

func (a *archive) process(args ...string) cli.Process {
	return cli.Process{Args: append(args, "--app", a.dir), Stdin: strings.NewReader(a.stdin), Getenv: noEnvironment}
}

// run returns what a command printed, having checked its exit status and that it has each part.
// An argument that starts with @ is a file in the app.
func (a *archive) run(status int, command string, parts ...string) string {
	a.Helper()
	args := strings.Fields(command)
	for i, arg := range args {
		if name, isFile := strings.CutPrefix(arg, "@"); isFile {
			args[i] = a.path(name)
		}
	}
	stdout, stderr := runTo(a.T, status, a.process(args...))
	wantText(a.T, stdout+stderr, parts...)
	return stdout + stderr
}

func withAndWithoutAServer(t *testing.T, test func(a *archive, stop func())) {
	for _, way := range []string{"alone", "served"} {
		t.Run(way, func(t *testing.T) {
			a, stop := newArchive(t), func() {}
			if way == "served" {
				stop = serving(a.T, a.process())
			}
			a.run(0, "append @fixtures/week.jsonl")
			test(a, stop)
		})
	}
}
