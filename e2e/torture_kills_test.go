//go:build unix

package e2e

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/tarski/tarski/internal/journal/postgres/pgtest"
)

var buildShop = sync.OnceValues(func() ([]byte, error) {
	return exec.Command("go", "build", "-buildvcs=false", "-o", binary+"-shop", "./testdata/torture/shop").CombinedOutput()
})

// torture is one store, the processes that serve it in turn, their callers and their provider.
type torture struct {
	*app
	layout
	seed uint64
	// secret is the API's token and the webhook's secret.
	secret string
	// lease is how long a dead process keeps its work from the others.
	lease     time.Duration
	afterKill func()

	mu sync.Mutex
	// serving has each node's URL, or nothing while it is down.
	serving []string
	// lives has every process, by the credential that it gives the provider.
	lives map[string]*life
	// boot is how long the last start took.
	boot     time.Duration
	orders   []placedOrder
	books    map[string]*booking
	counts   tally
	findings []string
}

// life is one process.
type life struct {
	*process
	node int
	// ready is closed when it serves, and working at its first request to the provider.
	ready, working chan struct{}
	// doomed has the provider kill it on receiving the next payment that rules ask for.
	doomed atomic.Bool
	// The torture's mutex guards these.
	requests, open int
	killed         bool
}

func newTorture(t *testing.T, l layout, seed uint64) *torture {
	if output, err := buildShop(); err != nil {
		t.Fatalf("building the shop: %v\n%s", err, output)
	}
	r := &torture{
		layout: l, seed: seed, secret: fmt.Sprint("secret-", rand.Uint64()), afterKill: func() {}, boot: 50 * time.Millisecond,
		serving: make([]string, l.nodes), lives: map[string]*life{}, books: map[string]*booking{}, counts: tally{},
	}
	p := newProvider(t, r.provide)
	r.app = newApp(t, "torture", p, `credential_ref = "PROVIDER_TOKEN"`)
	r.env = append(r.env, "TARSKI_TOKEN="+r.secret, "HOOK_SECRET="+r.secret, "PROVIDER_URL="+p.URL)
	if l.postgres {
		r.lease = 2 * time.Second
		r.env = append(r.env, "TARSKI_STORE="+pgtest.URL(t), "TARSKI_LEASE="+r.lease.String())
	}
	return r
}

func (r *torture) locked(do func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	do()
}

// endure kills so many processes under load, lets the work finish, and returns what broke a promise.
func (r *torture) endure(kills int) (findings []string, counts tally) {
	stopLoad := r.load()
	var nodes sync.WaitGroup
	var turns atomic.Int64
	for node := range r.nodes {
		random := rand.New(rand.NewPCG(r.seed, uint64(node)))
		nodes.Go(func() {
			for turn := turns.Add(1); turn <= int64(kills) && !r.t.Failed(); turn = turns.Add(1) {
				l := r.begin(node)
				r.awaitMoment(l, random, turn == 1)
				r.kill(l)
				l.status()
				r.afterKill()
			}
			r.begin(node)
		})
	}
	nodes.Wait()
	stopLoad()
	if r.t.Failed() {
		r.t.FailNow()
	}
	r.settle()
	r.audit()
	r.counts[brokenPromises] = len(r.findings)
	return r.findings, r.counts
}

var servingAt = regexp.MustCompile(loopbackURL)

// begin starts a node's next process. It must not end by itself.
func (r *torture) begin(node int) *life {
	r.mu.Lock()
	defer r.mu.Unlock()
	credential, began := fmt.Sprintf("process-%08d", len(r.lives)), time.Now()
	l := &life{node: node, ready: make(chan struct{}), working: make(chan struct{})}
	l.process = startProcess(r.t, r.dir, append(slices.Clone(r.env), "PROVIDER_TOKEN="+credential), "", binary+"-shop", "serve", "--listen", "127.0.0.1:0")
	r.lives[credential] = l
	var watching sync.WaitGroup
	r.t.Cleanup(watching.Wait)
	watching.Go(func() {
		for {
			select {
			case <-l.wrote:
				r.locked(func() {
					if url := servingAt.FindString(l.output()); url != "" && !l.killed && r.serving[node] == "" {
						r.serving[node], r.boot = strings.TrimSpace(url), time.Since(began)
						close(l.ready)
					}
				})
			case <-l.done:
				r.locked(func() {
					if !l.killed && r.t.Context().Err() == nil {
						r.t.Errorf("a server ended by itself with %v:\n%s", l.cmd.ProcessState, l.output())
					}
				})
				return
			}
		}
	})
	return l
}

// awaitMoment returns when a process is to be killed. The first of a store dies inside a payment,
// so that even a short torture parks something.
func (r *torture) awaitMoment(l *life, random *rand.Rand, first bool) {
	ctx, cancel := context.WithTimeout(r.t.Context(), patience/2)
	defer cancel()
	await := func(event <-chan struct{}) {
		select {
		case <-event:
		case <-l.done:
		case <-ctx.Done():
			r.t.Errorf("a server did not get to work:\n%s", l.output())
		}
	}
	kind, fraction := random.IntN(10), random.Float64()
	within := func(span time.Duration) { time.Sleep(time.Duration(fraction * float64(span))) }
	switch {
	case first || kind == 0:
		l.doomed.Store(true)
		await(l.done)
	case kind <= 2: // while it starts, which on SQLite includes recovery
		var boot time.Duration
		r.locked(func() { boot = r.boot })
		within(boot)
	case kind == 3: // about when it takes over from the dead
		await(l.ready)
		time.Sleep(r.lease)
		within(10*time.Millisecond + r.lease/10)
	default:
		await(l.working)
		// In a cluster some must live long enough to see a lease out.
		within(400*time.Millisecond + time.Duration(r.nodes-1)*r.lease)
	}
}

func (r *torture) kill(l *life) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if l.killed {
		return
	}
	switch r.counts[killsInAll]++; {
	case l.open > 0:
		r.counts[killsInFlight]++
	case r.serving[l.node] == "":
		r.counts[killsStarting]++
	case l.requests == 0:
		r.counts[killsRecovering]++
	}
	l.killed, r.serving[l.node] = true, ""
	if err := l.cmd.Process.Signal(syscall.SIGKILL); err != nil {
		r.t.Error(err)
	}
}
