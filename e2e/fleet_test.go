//go:build unix

package e2e

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tarski/tarski/internal/journal/postgres/pgtest"
)

// The limits in testdata/orders.
const (
	concurrency = 6
	burst       = 6
	interval    = 10 * time.Millisecond
)

const (
	fleetToken = "one-token-for-all"
	tenants    = 30
	// backlog is how many orders are kept waiting, so that the queue's limits are what holds them back.
	backlog = 60
)

// fleet is three servers on one database, a steady load of orders, and a provider that watches.
type fleet struct {
	*app
	database string
	stopLoad func()
	serial   atomic.Int64
	// settled names an order that an operator has resolved, and so may be in any state.
	settled string

	mu       sync.Mutex
	nodes    [3]*server
	acked    []string
	paid     map[string]int
	arrivals []time.Time
	// open counts the requests that the provider has not answered. They wait while gate is set.
	open, mostOpen int
	gate           chan struct{}
	// gated counts those that have come to this gate.
	gated int
	// kept has the orders that stay open, whatever the gate does, until their channel is closed.
	kept map[string]<-chan struct{}
}

// newFleet leaves the lease at its default if it is empty.
func newFleet(t *testing.T, lease string) *fleet {
	f := &fleet{database: pgtest.URL(t), paid: map[string]int{}, kept: map[string]<-chan struct{}{}}
	f.app = newApp(t, "orders", newProvider(t, f.pay))
	f.env = append(f.env, "TARSKI_STORE="+f.database, "TARSKI_TOKEN="+fleetToken, "TARSKI_LEASE="+lease)
	t.Cleanup(func() {
		f.resume()
		for _, p := range f.ran {
			if t.Failed() && p.cmd.Args[1] == "serve" {
				t.Logf("process %d:\n%s", p.cmd.Process.Pid, p.output())
			}
		}
	})
	return f
}

func (f *fleet) pay(w http.ResponseWriter, r request) {
	f.mu.Lock()
	f.paid[r.URL.Path[1:]]++
	f.open++
	f.mostOpen, f.arrivals = max(f.mostOpen, f.open), append(f.arrivals, time.Now())
	gate := f.gate
	if gate != nil {
		f.gated++
	}
	var kept <-chan struct{}
	f.mu.Unlock()
	if gate != nil {
		<-gate
	}
	if f.locked(func() { kept = f.kept[r.URL.Path[1:]] }); kept != nil {
		<-kept
	}
	time.Sleep(2 * interval) // the provider's own work
	f.locked(func() { f.open-- })
	fmt.Fprint(w, "{}")
}

func (f *fleet) locked(do func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	do()
}

// launch starts the nodes together on an empty database, each through its URL, and then the load.
func (f *fleet) launch(urls ...string) {
	var starting []*process
	for i := range f.nodes {
		starting = append(starting, f.start("serve", "--listen", "127.0.0.1:0", "--store", append(urls, f.database, f.database, f.database)[i]))
	}
	for i, p := range starting {
		f.admit(i, p)
	}
	f.awaitSpread(3)
	ctx, stop := context.WithCancel(f.t.Context())
	var load sync.WaitGroup
	for range 6 {
		load.Go(func() { f.load(ctx) })
	}
	f.stopLoad = func() { stop(); load.Wait() }
	f.t.Cleanup(f.stopLoad)
	f.awaitMorePaid(50)
}

func (f *fleet) admit(i int, p *process) {
	s := &server{p, strings.TrimSpace(p.await(loopbackURL)), fleetToken}
	f.locked(func() { f.nodes[i] = s })
}

func (f *fleet) load(ctx context.Context) {
	for ctx.Err() == nil {
		var waiting int
		var s *server
		f.locked(func() { waiting, s = len(f.acked)-len(f.paid), f.nodes[rand.IntN(len(f.nodes))] })
		if waiting < backlog {
			brief, cancel := context.WithTimeout(ctx, 300*time.Millisecond)
			f.order(brief, s, fmt.Sprintf("tenant%d:orders", rand.IntN(tenants)))
			cancel()
		}
		time.Sleep(interval)
	}
}

// order sends a new order once, and returns its name and the answer's status, or 0 for none.
func (f *fleet) order(ctx context.Context, s *server, lineage string) (name string, status int) {
	name = fmt.Sprint("order-", f.serial.Add(1))
	status = s.try(ctx, "POST", "/v1/lineages/"+lineage+"/observations", observation("order", fields{"name": name}))
	if status == http.StatusOK {
		f.locked(func() { f.acked = append(f.acked, name) })
	}
	return name, status
}

func (s *server) try(ctx context.Context, method, path, body string) (status int) {
	request, err := http.NewRequestWithContext(ctx, method, s.url+path, strings.NewReader(body))
	if err != nil {
		panic(err)
	}
	request.Header.Set("Authorization", "Bearer "+s.token)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0
	}
	defer response.Body.Close()
	_, _ = io.Copy(io.Discard, response.Body) // the status is the answer
	return response.StatusCode
}

func (f *fleet) until(what string, done func() bool) {
	f.t.Helper()
	for deadline := time.Now().Add(patience / 2); !done(); time.Sleep(2 * interval) {
		if time.Now().After(deadline) {
			f.t.Fatalf("never saw %s", what)
		}
	}
}

func (f *fleet) awaitMorePaid(count int) {
	f.t.Helper()
	paid := func() (n int) { f.locked(func() { n = len(f.paid) }); return n }
	want := paid() + count
	f.until("the payments go on", func() bool { return paid() >= want })
}

// awaitSpread waits until so many nodes own the shards evenly.
func (f *fleet) awaitSpread(count int) {
	f.t.Helper()
	want := map[int][]string{2: {"128", "128"}, 3: {"85", "85", "86"}}[count]
	f.until(fmt.Sprint("the shards spread as ", want), func() bool {
		return slices.Equal(slices.Sorted(slices.Values(pick(f.rows("cluster", "status"), "shards"))), want)
	})
}

// stall has the provider hold its answers until every slot is in flight. Then no attempt is between
// its commit and the wire, so a test knows exactly which ones a fault cuts short.
func (f *fleet) stall() {
	f.t.Helper()
	f.locked(func() { f.gate, f.gated = make(chan struct{}), 0 })
	f.until("every slot in flight", func() (full bool) {
		f.locked(func() { full = f.gated+len(f.kept) >= concurrency })
		return full
	})
}

func (f *fleet) resume() {
	f.locked(func() {
		if f.gate != nil {
			close(f.gate)
			f.gate = nil
		}
	})
}

// keepOpen has the provider leave some stalled attempts unanswered until answer is called.
func (f *fleet) keepOpen(attempts []fields) (answer func()) {
	ctx, release := context.WithCancel(f.t.Context())
	for _, name := range pick(attempts, "identity.name") {
		f.locked(func() { f.kept[name] = ctx.Done() })
	}
	return func() {
		release()
		f.locked(func() { clear(f.kept) })
	}
}

// victim stalls the provider, and returns a node and its attempts in flight, of which it has some.
func (f *fleet) victim() (node int, attempts []fields) {
	f.t.Helper()
	f.stall()
	inFlight := f.rows("effects", "list", "--state", "in_flight")
	session := inFlight[0].at("session")
	node = slices.IndexFunc(f.nodes[:], func(s *server) bool { return strings.Contains(s.output(), "session "+session+" is serving") })
	return node, slices.DeleteFunc(inFlight, func(e fields) bool { return e.at("session") != session })
}

func (f *fleet) parked(paths string) []string {
	f.t.Helper()
	return pick(f.rows("effects", "list", "--state", "reconcile_required"), paths)
}

// conclude lets the work finish, and checks the promises. Only the given attempts may be left parked.
func (f *fleet) conclude(parked ...fields) {
	f.t.Helper()
	f.awaitMorePaid(2 * backlog)
	f.stopLoad()
	f.run(map[bool]int{true: fine, false: needsOperator}[len(parked) == 0], "run")
	same(f.t, f.parked("id"), pick(parked, "id")...)
	states := map[string]string{}
	for _, e := range f.rows("effects", "list") {
		states[e.at("identity.name")] = e.at("state")
	}
	f.run(fine, "replay")

	f.mu.Lock()
	defer f.mu.Unlock()
	for _, name := range f.acked {
		if states[name] == "" {
			f.t.Errorf("%s was acknowledged, and is lost", name)
		}
	}
	for name, state := range states {
		if f.paid[name] != 1 || state != "succeeded" && state != "reconcile_required" && name != f.settled {
			f.t.Errorf("%s was paid %d times, and is %s", name, f.paid[name], state)
		}
	}
	if len(f.paid) != len(states) {
		f.t.Errorf("%d orders were paid, and %d are on record", len(f.paid), len(states))
	}
	if f.mostOpen > concurrency {
		f.t.Errorf("%d requests were open at once", f.mostOpen)
	}
	// Attempts that started before a window can arrive in it, and there is a slot for each of those.
	for i, first := range f.arrivals {
		for j, last := range f.arrivals[i:] {
			if window := last.Sub(first); j+1 > burst+concurrency+int(window/interval) {
				f.t.Fatalf("%d requests came within %v", j+1, window)
			}
		}
	}
	f.t.Logf("%d orders acknowledged, %d paid, %d parked, at most %d at once", len(f.acked), len(f.paid), len(parked), f.mostOpen)
}
