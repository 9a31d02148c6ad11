//go:build unix

package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/tarski/tarski/internal/surface/api/apitest"
)

const loopbackURL = `http://127\.0\.0\.1:\d+\s`

// server is a running "tarski serve".
type server struct {
	*process
	url, token string
}

func (a *app) serve() *server {
	a.t.Helper()
	return a.ready(a.start("serve", "--listen", "127.0.0.1:0"))
}

func (a *app) ready(p *process) *server {
	a.t.Helper()
	return &server{p, strings.TrimSpace(p.await(loopbackURL)), strings.TrimSpace(a.read(".tarski/token"))}
}

// call returns the body of an API answer, which must have that status. Any goroutine may use it.
func (s *server) call(status int, method, path, body string) string {
	s.t.Helper()
	r := apitest.Send(s.t, method, s.url+path, apitest.As(s.token, "Content-Type", "application/json", "Accept", "application/json, text/event-stream"), body)
	if r.Status != status {
		s.t.Errorf("%s %s: %d, want %d: %s", method, path, r.Status, status, r.Body)
	}
	return r.Body
}

func TestConcurrentAppendsOfOneIDDuringStartUpAreOneObservation(t *testing.T) {
	t.Parallel()
	const (
		callers = 50
		route   = "/v1/lineages/main/observations"
		once    = `{"id": "once", "kind": "call", "payload": {"name": "pay", "method": "POST"}}`
	)
	p := newProvider(t, accept)
	a := newApp(t, "calls", p)
	var commands []*process
	var starting *process
	for i := range callers {
		if commands = append(commands, a.feed(once, "append", "-", "--json")); i == 5 {
			starting = a.start("serve", "--listen", "127.0.0.1:0")
		}
	}
	s := a.ready(starting)
	answers := make([]string, callers)
	var posting sync.WaitGroup
	for i := range answers {
		posting.Go(func() { answers[i] = s.call(http.StatusOK, "POST", route, once) })
	}
	posting.Wait()
	for _, command := range commands {
		answers = append(answers, command.exits(fine).stdout.String())
	}

	records := slices.DeleteFunc(a.rows("log"), func(r fields) bool { return r.at("kind") != "call" })
	if len(records) != 1 {
		t.Fatalf("the log has %v", records)
	}
	head := records[0].at("head")
	want := append(slices.Repeat([]string{head + " true"}, 2*callers-1), head+" false")
	same(t, pick(decodeLines(t, strings.Join(answers, "")), "head duplicate"), want...)

	other := strings.Replace(once, `"pay"`, `"other"`, 1)
	a.feed(other, "append", "-").exits(badInput).says("observation.id.conflict")
	if !strings.Contains(s.call(http.StatusConflict, "POST", route, other), "observation.id.conflict") {
		t.Error("the API did not name the conflict")
	}
	a.awaitSucceeded(1)
	same(t, p.paths(), "/pay")
}

func TestASecondServerOnOneStoreIsRefusedAndNamesTheFirst(t *testing.T) {
	t.Parallel()
	p := newProvider(t, accept)
	a := newApp(t, "calls", p)
	first := a.serve()
	elsewhere := newApp(t, "calls", p)
	must(t, os.Symlink(filepath.Join(a.dir, ".tarski", "store.db"), filepath.Join(elsewhere.dir, "link.db")))
	for _, second := range []*process{
		a.start("serve", "--listen", "127.0.0.1:0"),
		elsewhere.start("serve", "--listen", "127.0.0.1:0", "--store", "link.db"),
	} {
		second.exits(failed).says("store.locked", fmt.Sprint("process ", first.cmd.Process.Pid), first.url)
	}
	a.append(call("POST", "before"))
	a.awaitSucceeded(1)

	first.signal(syscall.SIGKILL).exits(killed)
	a.serve()
	a.append(call("POST", "after"))
	a.awaitSucceeded(2)
	same(t, p.paths(), "/before", "/after")
}
