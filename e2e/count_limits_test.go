//go:build linux

package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/tarski/tarski/internal/journal/sqlite"
	"github.com/tarski/tarski/internal/surface/api/apitest"
)

// bound is a limit that refuses nothing. count asks for n of something, and returns how many there were.
type bound struct {
	name       string
	most, over int
	count      func(a *app, n int) int
	large      bool
}

func TestEachLimitOnACountIsReachedAndNotPassed(t *testing.T) {
	for _, b := range []bound{
		{name: "syntax errors", most: 100, over: 100_000, count: errorsShown("relation w%d(.", "rules.syntax")},
		{name: "other errors", most: 100, over: 10_000, count: errorsShown("relation w%[1]d rule w%[1]d :- unknown(1).", "rules.relation.unknown")},
		{name: "open requests", most: 256, over: 1000, count: openRequests},
		{name: "idle connections", most: 1024, over: 3000, count: idleConnections, large: true},
		{name: "scripts at once", most: 1, over: 50, count: scriptsAtOnce},
		{name: "missed times", most: 1000, over: 30_000, count: caughtUp},
		{name: "traces", most: 100_000, over: 110_000, count: tracesKept, large: true},
		{name: "queue", most: 1_000_000, over: 1_100_000, count: queued, large: true},
	} {
		t.Run(b.name, func(t *testing.T) {
			if b.large {
				needLargeLimits(t)
			}
			for _, n := range []int{b.most, b.over} {
				if got := b.count(limitsApp(t, "pass"), n); got != b.most {
					t.Errorf("got %d of %d, want %d", got, n, b.most)
				}
			}
		})
	}
}

func errorsShown(statement, code string) func(*app, int) int {
	return func(a *app, n int) int {
		a.write("ontology/b.dh", numbered(statement, "\n", n))
		return strings.Count(a.ending("check")(), code)
	}
}

// fetching gives the app a provider, which the tool get and intent.get ask.
func (a *app) fetching(answer answerFunc) *provider {
	p := newProvider(a.t, answer)
	a.write("ontology/b.dh", "relation intent.get(n: int)\nrule intent.get(n) :- r(n).")
	a.write("tarski.toml", a.read("tarski.toml")+fmt.Sprintf(`
tools.get = { mode = "ambient", %[1]s }
capabilities = { http_clients = ["p"], intents."intent.get" = { work_queue = "q", %[1]s } }
work_queues.q = {}
resources.http.p = { base_url = %[2]q, %[3]s }`, `capability = "http.fetch", resource = "p", request = { method = "GET", path = "/" }`, p.URL, loopbackOnly))
	return p
}

// openRequests puts a ping before and after call number 256. Only the first can be answered while the calls are held.
func openRequests(a *app, n int) int {
	release := make(chan struct{})
	p := a.fetching(acceptAfter(release))
	var input strings.Builder
	for i := range n {
		if fmt.Fprintln(&input, toolCall(i, "get", "{}")); i == 254 || i == 255 {
			fmt.Fprintf(&input, `{"jsonrpc":"2.0","id":"ping %d","method":"ping"}`+"\n", i)
		}
	}
	g := a.feedCapped(384, 20, input.String(), "mcp")
	g.await("ping 254")
	p.await(256)
	open := len(p.received())
	close(release)
	if answers := pick(decodeLines(a.t, g.exits(fine).stdout.String()), "id"); len(answers) != n+2 || answers[1] == "ping 255" {
		a.t.Errorf("%d answers to %d requests, beginning with %q", len(answers), n+2, answers[:2])
	}
	return open
}

// together has n callers use an ambient tool.
func (s *server) together(tool string, n int) (wait func()) {
	var calls sync.WaitGroup
	for range n {
		calls.Go(func() { s.call(http.StatusOK, http.MethodPost, "/v1/tools/"+tool+"/invoke-transient", `{"input":{}}`) })
	}
	return calls.Wait
}

// idleConnections has n requests open at once, twice.
func idleConnections(a *app, n int) int {
	var warm atomic.Int64
	release := make(chan struct{})
	p := a.fetching(func(w http.ResponseWriter, r request) {
		if acceptAfter(release)(w, r); r.warm {
			warm.Add(1)
		}
	})
	s := a.serveCapped(768, 30)
	for wave := range 2 {
		wait := s.together("get", n)
		p.await((wave + 1) * n)
		for range n {
			release <- struct{}{}
		}
		wait()
	}
	return int(warm.Load())
}

// scriptsAtOnce counts the children of a server with two processors. A child stays when its script ends.
func scriptsAtOnce(a *app, n int) (children int) {
	a.write("scripts/s.star", "def main(input):\n  for i in range(50000): pass")
	a.write("tarski.toml", `tools.eval = { capability = "sandbox.eval", script = "scripts/s.star" }`)
	s := a.serveCapped(1024, 20)
	s.together("eval", n)()
	lists, err := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", s.cmd.Process.Pid))
	must(a.t, err)
	for _, list := range lists {
		pids, _ := os.ReadFile(list) // a thread that has ended has none
		children += len(strings.Fields(string(pids)))
	}
	return children
}

// caughtUp has a store last run n days ago, with a daily schedule that is not due for hours.
func caughtUp(a *app, n int) int {
	a.write("tarski.toml", fmt.Sprintf(`schedules.s = { cron = "0 %d * * *", kind = "tick", catch_up = "all" }`, (time.Now().UTC().Hour()+12)%24))
	a.run(fine, "run")
	store, err := sqlite.Open(a.t.Context(), filepath.Join(a.dir, ".tarski", "store.db"), sqlite.Options{})
	must(a.t, err)
	progress, err := store.Get(a.t.Context(), "schedule/s")
	must(a.t, err)
	then := time.Now().UTC().AddDate(0, 0, -n).Format(time.RFC3339)
	must(a.t, store.Put(a.t.Context(), "schedule/s", []byte(strings.Replace(string(progress), gjson.GetBytes(progress, "through").Str, then, 1))))
	must(a.t, store.Close())
	a.startCapped(384, 20, "run").exits(fine)
	return strings.Count(strings.Join(pick(a.rows("log"), "kind"), " "), "tick")
}

// backlog has a server admit n effects to a paused queue, in one trace.
func (s *server) backlog(n int) {
	s.call(http.StatusOK, http.MethodPost, "/v1/work-queues/q", `{"paused":true}`)
	const batch = 10_000
	for i := range n / batch {
		r := apitest.Send(s.t, http.MethodPost, s.url+"/v1/lineages/main/observations", apitest.As(s.token, "Traceparent", "00-"+backlogTrace+"-00f067aa0ba902b7-01"),
			`{"kind":"each","payload":{"all":[`+numbered(fmt.Sprintf(`{"n":%d%%04d}`, i+1), ",", batch)+"]}}")
		same(s.t, []string{http.StatusText(r.Status)}, "OK")
	}
}

const backlogTrace = "4bf92f3577b34da6a3ce929d0e0e4736"

func queued(a *app, n int) int {
	a.fetching(accept)
	s := a.serveCapped(4096, 180)
	s.backlog(n)
	metrics := s.call(http.StatusOK, http.MethodGet, "/metrics", "")
	gauge := func(name string) int {
		_, rest, _ := strings.Cut(metrics, "tarski_queue_"+name+`{queue="q"} `)
		return int(gjson.Parse(rest).Int())
	}
	if gauge("depth")+gauge("saturated") != n {
		a.t.Errorf("of %d effects, %d are queued and %d wait for room", n, gauge("depth"), gauge("saturated"))
	}
	s.signal(syscall.SIGKILL).status()
	return gauge("depth")
}

// tracesKept counts the attempts that are in their admission's trace, to the nearest thousand: one that
// begins a new trace may displace another.
func tracesKept(a *app, n int) int {
	p, traces := a.fetching(accept), newCollector(a.t)
	a.env = append(a.env, "OTEL_EXPORTER_OTLP_ENDPOINT="+traces.URL, "OTEL_BSP_MAX_QUEUE_SIZE=1000000")
	s := a.serveCapped(1536, 120)
	s.backlog(n)
	s.call(http.StatusOK, http.MethodPost, "/v1/work-queues/q", `{"paused":false}`)
	s.call(http.StatusOK, http.MethodPost, "/v1/idle", "{}")
	if s.signal(syscall.SIGTERM).exits(fine); len(p.received()) != n {
		a.t.Errorf("%d of %d effects ran", len(p.received()), n)
	}
	return (strings.Count(strings.Join(traces.names(a.t, backlogTrace), " "), "attempt") + 500) / 1000 * 1000
}
