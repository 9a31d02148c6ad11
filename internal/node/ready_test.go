package node_test

import (
	"strings"
	"testing"
	"time"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/diag/diagtest"
	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/journal/memory"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/telemetry"
)

func TestANodeIsReadyOnlyWhileItCanWork(t *testing.T) {
	t.Parallel()
	w := newWorld(t, jobs{binding: post})
	expect := func(why string) {
		t.Helper()
		if err := w.Ready(); diag.Code(err) != "runtime.not_ready" || !strings.Contains(err.Error(), why) {
			t.Fatalf("got %v, want %s", err, why)
		}
	}
	w.must(w.open())
	expect("starting")
	_, err := w.Start(t.Context())
	w.must(err)
	w.submit("a")
	w.idle()
	w.must(w.Ready())
	w.store.failWith(func(int) (bool, error) { return false, journal.Unavailable("the disk at /secret is full") })
	if _, err := w.Append(t.Context(), "main", "test", []lineage.Observation{job("b", "", 0)}); err == nil {
		t.Fatal("the append went through")
	}
	expect("unable to write")
	w.expectMetrics(map[string]float64{"ready": 0, "commit_failures_total": 1, "observations_total": 1})
	w.store.failWith(nil)
	w.must(w.Close())
	expect("stopping")
}

// No work comes to a node that is not ready, so it has to find out by itself.
func TestANodeIsReadyAgainOnceItsStoreWorks(t *testing.T) {
	store := &flakyStore{Store: memory.New()}
	withRuns(t, store, nil, func(w *world) {
		w.observe("main", remark("x"))
		store.failWith(func(int) (bool, error) { return false, journal.Unavailable("the disk is full") })
		_, err := w.Append(w.t.Context(), "main", "test", []lineage.Observation{remark("x")})
		diagtest.Fails(w.t, err, "store.unavailable")
		sleep(time.Minute)
		diagtest.Fails(w.t, w.Ready(), "runtime.not_ready")
		store.failWith(nil)
		sleep(telemetry.Step)
		w.must(w.Ready())
	})
}

func TestANodeThatCannotStoreItsProgramIsNotReady(t *testing.T) {
	store := &flakyStore{Store: memory.New()}
	withRuns(t, store, nil, func(w *world) {
		store.failWith(func(int) (bool, error) { return false, journal.Unavailable("the disk is full") })
		_, err := w.Append(w.t.Context(), "main", "test", []lineage.Observation{remark("x")})
		diagtest.Fails(w.t, err, "store.unavailable")
		diagtest.Fails(w.t, w.Ready(), "runtime.not_ready")
		store.failWith(nil)
		sleep(telemetry.Step)
		w.must(w.Ready())
	})
}
