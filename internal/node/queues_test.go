package node_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/node"
	"github.com/tarski/tarski/internal/queue"
)

var (
	pause  = node.QueueChange{Paused: new(true)}
	resume = node.QueueChange{Paused: new(false)}
)

func batch(prefix, group string, count int) []lineage.Observation {
	observations := make([]lineage.Observation, count)
	for i := range observations {
		observations[i] = job(fmt.Sprint(prefix, i), group, 0)
	}
	return observations
}

func TestASmallPartitionIsNotStuckBehindALargeOne(t *testing.T) {
	t.Parallel()
	w := startWorld(t, jobs{binding: post, tables: "[work_queues.api]\nconcurrency = 4\npartition_by = [\"group\"]"})
	arrived, turn := make(chan request, 16), make(chan struct{})
	w.provide(func(_ http.ResponseWriter, r request) {
		arrived <- r
		<-turn
	})
	defer close(turn)
	w.observe("main", batch("big", "big", 10_000)...)
	for range 4 {
		<-arrived // a lone partition uses every slot
	}
	w.observe("main", job("small", "small", 0))
	var next []string
	for range 2 {
		turn <- struct{}{}
		next = append(next, (<-arrived).name)
	}
	w.control(pause)
	if !slices.Contains(next, "small") {
		t.Errorf("the next to start were %v", next)
	}
}

func TestRateHoldsThroughRetriesRestartsAndCrashes(t *testing.T) {
	t.Parallel()
	w := startWorld(t, jobs{
		binding: keyedPost + `retry = { backoff = "fixed", initial_delay = "50ms", max_attempts = 2 }`, resource: `timeout = "5s"`,
		tables: "[work_queues.api]\nconcurrency = 4\nrate = \"10/s\"",
	})
	w.provide(func(rw http.ResponseWriter, r request) {
		if r.nth == 1 {
			rw.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	w.observe("main", batch("j", "", 40)...)
	w.idle()
	for step := 1; len(w.requests()) < 80 && step < 400; step++ {
		switch step {
		case 30:
			w.restart()
		case 61:
			w.crash(func() {})
			w.restart()
		}
		w.pass(25 * time.Millisecond)
	}
	// Waiting, for longer than the timeout, used up no attempt.
	if done := w.effects(node.Selection{State: "succeeded"}); len(done) != 40 {
		t.Errorf("%d succeeded", len(done))
	}
	got := w.requests()
	for i := 1; i < len(got); i++ {
		if gap := got[i].at.Sub(got[i-1].at); gap < 100*time.Millisecond {
			t.Fatalf("request %d came %v after the one before", i, gap)
		}
	}
}

func TestConcurrencyHoldsAndOperatorsChangeItDurably(t *testing.T) {
	t.Parallel()
	w := newWorld(t, jobs{binding: post, tables: "[work_queues.api]\nconcurrency = 4"})
	w.must(w.open())
	w.observe("main", batch("j", "", 20)...)
	w.control(node.QueueChange{Concurrency: new(2), Paused: new(true)})
	expect := func(want queue.Status) {
		t.Helper()
		if got, err := w.Queue(t.Context(), "api"); err != nil || got != want {
			t.Fatalf("the queue is %+v (%v), want %+v", got, err, want)
		}
	}
	w.restart()
	w.idle()
	expect(queue.Status{Name: "api", Queued: 20, Concurrency: 2, Paused: true})

	arrived, release := w.stall()
	w.control(resume)
	<-arrived
	<-arrived
	expect(queue.Status{Name: "api", Queued: 18, InFlight: 2, Concurrency: 2})
	w.control(node.QueueChange{Concurrency: new(0)})
	<-arrived
	<-arrived
	expect(queue.Status{Name: "api", Queued: 16, InFlight: 4, Concurrency: 4})
	release()
	w.idle()
	expect(queue.Status{Name: "api", Concurrency: 4})

	for code, change := range map[string]func() error{
		"queue.unknown": func() error { _, err := w.ControlQueue(t.Context(), "apo", pause, lineage.Operator{}); return err },
		"queue.control.invalid": func() error {
			_, err := w.ControlQueue(t.Context(), "api", node.QueueChange{Rate: new("0/s")}, lineage.Operator{})
			return err
		},
	} {
		if err := change(); diag.Code(err) != code {
			t.Errorf("got %v, want %s", err, code)
		}
	}
}

func TestAParkedItemBlocksOnlyItsOwnOrderedPartition(t *testing.T) {
	t.Parallel()
	w := startWorld(t, jobs{binding: post, tables: "[work_queues.api]\nconcurrency = 1\npartition_by = [\"group\"]\nordering = \"fifo\""})
	w.provide(func(rw http.ResponseWriter, r request) {
		if r.name == "stuck" {
			rw.WriteHeader(http.StatusInternalServerError)
		}
	})
	w.observe("t:z", job("stuck", "x", 0))
	w.pass(time.Minute)
	w.observe("t:a", job("behind", "x", 0), job("other", "y", 0))
	w.idle()
	w.restart()
	w.pass(time.Minute)
	w.expectSent("stuck other")

	w.must(w.open()) // a node that has not started explains the same
	waiting, err := w.Waiting(t.Context(), "api", 0)
	w.must(err)
	stuck := w.effect("stuck")
	if len(waiting) != 2 || waiting[0].WaitsFor != "reconcile_required" || waiting[1].WaitsFor != "predecessor" ||
		!strings.Contains(waiting[1].Detail, stuck.ID) || !waiting[1].Since.Equal(epoch.Add(time.Minute)) {
		t.Errorf("%+v", waiting)
	}
	_, err = w.Resolve(t.Context(), "", stuck.AttemptID, lineage.Resolution{Operator: lineage.Operator{Actor: "test"}, Outcome: lineage.Succeeded})
	w.must(err)
	w.restart()
	w.idle()
	w.expectSent("stuck other behind")
}

func TestPriority(t *testing.T) {
	t.Parallel()
	w := startWorld(t, jobs{binding: post, tables: "[work_queues.api]\nconcurrency = 1\npriority_by = \"rank\""})
	w.control(pause)
	w.observe("main", job("low", "", 1), job("high", "", 9), job("mid", "", 5))
	w.control(resume)
	w.idle()
	w.expectSent("high mid low")
}

func TestSaturationBlocksUntilThereIsRoom(t *testing.T) {
	t.Parallel()
	w := startWorld(t, jobs{binding: post, tables: "[work_queues.api]\nconcurrency = 1\nmax_queued = 2"})
	w.control(pause)
	w.submit("a", "b", "c", "d")
	w.idle()
	w.restart()
	w.idle()
	w.expect("b", "queued 0")
	w.expect("c", "blocked queue.saturated 0")
	w.control(resume)
	w.idle()
	w.expectSent("a b c d")
}

func TestBackpressureRefusesOnlyWhatWouldAddToTheQueue(t *testing.T) {
	t.Parallel()
	w := startWorld(t, jobs{binding: post, tables: "[work_queues.api]\nmax_queued = 2\non_saturation = \"backpressure\""})
	w.control(pause)
	w.submit("a", "b")
	for _, reopen := range []func(){func() {}, func() { w.must(w.open()) }} {
		reopen()
		_, err := w.Append(t.Context(), "other", "test", []lineage.Observation{job("c", "", 0)})
		if diag.Code(err) != "queue.saturated" || diag.From(err).Class != diag.Busy {
			t.Fatalf("an append to a full queue: %v", err)
		}
		w.observe("main", job("a", "", 0), lineage.Observation{Kind: "note", Payload: []byte("{}")})
	}
	w.restart()
	w.control(resume)
	w.idle()
	w.submit("c")
	w.idle()
	if got := len(w.requests()); got != 3 {
		t.Errorf("%d requests", got)
	}
}

func TestTenantQuotasPaceOrDeny(t *testing.T) {
	t.Parallel()
	w := startWorld(t, jobs{binding: post, tables: `
[tenants."slow".http_egress]
rate = "1/m"
[tenants."*".http_egress]
rate = "1/m"
on_exceeded = "deny"`})
	w.observe("slow:1", job("s1", "", 0), job("s2", "", 0))
	w.observe("x", job("x1", "", 0), job("x2", "", 0))
	w.observe("y", job("y1", "", 0))
	w.idle()
	w.expect("s2", "queued 0")
	w.expect("x2", "failed http.quota.exceeded 0")
	w.expect("y1", "succeeded 1")
	w.pass(time.Minute)
	w.expect("s2", "succeeded 1")
}

func TestConcurrencyHoldsAtTheProviderThroughRetriesAndARestart(t *testing.T) {
	t.Parallel()
	w := startWorld(t, jobs{binding: keyedPost + `retry = { backoff = "fixed", initial_delay = "1s" }`, tables: "[work_queues.api]\nconcurrency = 4"})
	// Requests are answered only four at a time, so the limit is reached again and again.
	var open, most, seen int
	full := make(chan struct{})
	w.provide(func(rw http.ResponseWriter, r request) {
		var mine chan struct{}
		w.locked(func() {
			open, seen = open+1, seen+1
			if most, mine = max(most, open), full; seen%4 == 0 {
				close(full)
				full = make(chan struct{})
			}
		})
		<-mine
		w.locked(func() { open-- })
		if r.nth == 1 {
			rw.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	w.observe("main", batch("j", "", 40)...)
	w.idle()
	w.restart()
	w.pass(time.Minute)
	if done := len(w.effects(node.Selection{State: "succeeded"})); done != 40 || most != 4 {
		t.Errorf("%d succeeded, with at most %d at once", done, most)
	}
}
