package queue_test

import (
	"testing"
	"time"

	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/queue"
)

func TestAnItemWhoseRoomWasNotRecordedIsOfferedItAgain(t *testing.T) {
	r := newRig(t, effect.QueuePolicy{Concurrency: 1, MaxQueued: 1}, nil)
	r.addWith("a", func(it *queue.Item) { it.Saturated = true })
	r.expect("room a")
	r.update("a", func(it *queue.Item) { it.Saturated, it.Tried = false, true })
	r.expect("a")
	// The commit of its place and its start fails, and the log is read again.
	r.update("a", func(it *queue.Item) { it.Saturated, it.Tried = true, false })
	r.Release("a", r.now)
	r.expect("room a")
}

func TestAControlKeepsTheTurnsOfStartsThatWereHeldUp(t *testing.T) {
	const interval = 100 * time.Millisecond
	r := newRig(t, effect.QueuePolicy{Rate: perSecond(10)}, nil)
	r.add("a", "b", "c")
	for _, name := range []string{"a", "b", "c"} {
		r.expect(name)
		r.pass(interval)
	}
	for i, name := range []string{"a", "b", "c"} {
		if wait, _ := r.Depart(name, r.now); wait != time.Duration(i)*interval {
			t.Errorf("%s waits %v", name, wait)
		}
		r.SetControl("q", queue.Control{Concurrency: 8}, r.now)
	}
}

func TestAStartIsBehindOnceItsPredecessorIsBack(t *testing.T) {
	r := newRig(t, effect.QueuePolicy{FIFO: true}, nil)
	r.addWith("first", func(it *queue.Item) { it.Stalled = "reconcile_required" })
	r.add("second")
	r.Remove("first")
	r.expect("second")
	before := r.Behind("second")
	r.update("first", func(*queue.Item) {}) // its resolution did not land
	if before || !r.Behind("second") {
		t.Fatalf("behind is %t before and %t after", before, r.Behind("second"))
	}
	r.Forgo("second", r.now)
	r.expect()
}

func TestAStartIsBehindOnceItHasBeenAdmittedAgain(t *testing.T) {
	r := newRig(t, effect.QueuePolicy{FIFO: true}, nil)
	r.add("first")
	r.add("second")
	r.expect("first")
	r.update("first", func(it *queue.Item) { it.Order += 1000 })
	if !r.Behind("first") {
		t.Fatal("it keeps the place of the admission that was lost")
	}
	r.Forgo("first", r.now)
	r.expect("second")
}
