package queue_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/queue"
)

func TestSmallPartitionStartsWithinARoundOfALargeOne(t *testing.T) {
	r := newRig(t, effect.QueuePolicy{Concurrency: 4}, nil)
	r.add(numbered("big/", 10_000)...)
	r.expect("big/0", "big/1", "big/2", "big/3")
	r.add("small/0")
	r.expect()
	r.finish("big/0", "big/1")
	r.expect("big/4", "small/0")
}

func TestTenantsTakeTurnsBeforePartitions(t *testing.T) {
	r := newRig(t, effect.QueuePolicy{Concurrency: 1}, nil)
	r.add("a:x/1", "a:x/2", "a:y/1", "a:z/1", "b:x/1", "b:x/2")
	r.expectInTurn("a:x/1", "b:x/1", "a:y/1", "b:x/2", "a:z/1", "a:x/2")
}

func TestPriorityAndTurnsHoldAcrossPolicies(t *testing.T) {
	r := newRig(t, effect.QueuePolicy{Concurrency: 1}, nil)
	for i, priority := range []int64{-1 << 63, 5, 1<<63 - 1, 5} {
		r.policy.Burst = i
		r.addWith(fmt.Sprint("a:", i), func(it *queue.Item) { it.Priority = priority })
	}
	r.add("b:0", "b:1")
	r.expectInTurn("a:2", "b:0", "a:1", "b:1", "a:3", "a:0")
}

func TestEachItemKeepsItsOwnConcurrencyUntilAControl(t *testing.T) {
	r := newRig(t, effect.QueuePolicy{Concurrency: 1}, nil)
	r.add("old1", "old2")
	r.policy.Concurrency = 2
	r.add("new1", "new2")
	r.expect("old1", "new1")
	r.SetControl("q", queue.Control{Paused: true, Concurrency: 3}, r.now)
	r.expect()
	r.expectWaits("old2 paused", "new2 paused")
	r.SetControl("q", queue.Control{Concurrency: 3}, r.now)
	r.expectWaits("old2 turn", "new2 turn")
	r.expect("old2")
	r.expectWaits("new2 concurrency")
}

func TestStuckItemExplainsItselfAndBlocksOnlyItsOrderedPartition(t *testing.T) {
	r := newRig(t, effect.QueuePolicy{Concurrency: 1, FIFO: true}, nil)
	r.add("a/1", "a/2", "b/1", "b/2")
	r.expect("a/1")
	r.pass(time.Minute)
	r.update("a/1", func(it *queue.Item) { it.Stalled, it.Since = "parked", r.now })
	r.expect()
	r.Release("a/1", r.now)
	r.expectInTurn("b/1", "b/2")
	r.expect()
	expectJSON(t, r.Inspect("q", r.now, 0), `[`+
		`{"queue":"q","effect":"a/1","lineage":"main","partition":"a","waits_for":"parked","since":"2030-01-01T00:01:00Z"},`+
		`{"queue":"q","effect":"a/2","lineage":"main","partition":"a","waits_for":"predecessor","detail":"behind a/1","since":"2030-01-01T00:00:00Z"}]`)

	r.update("a/1", func(it *queue.Item) { it.Stalled, it.NotBefore = "", r.now.Add(time.Hour) })
	r.expect()
	r.expectWaits("a/1 retry", "a/2 predecessor")
	r.expectWake(time.Hour)
	r.pass(time.Hour)
	r.expectInTurn("a/1", "a/2")
}

func TestLeaseLastsWhileRenewedAndExpiresOnce(t *testing.T) {
	r := newRig(t, effect.QueuePolicy{Concurrency: 1, Lease: time.Minute}, nil)
	r.add("a", "b")
	r.expect("a")
	for range 10 {
		if at, ok := r.RenewBy(); !ok || at.Sub(r.now) != 20*time.Second {
			t.Fatalf("renew by %v (%v) at %v", at, ok, r.now)
		}
		r.pass(20 * time.Second)
		r.Renew(r.now)
		r.expect()
	}
	r.expectWake(time.Minute)
	r.pass(time.Minute)
	r.Renew(r.now)
	r.expect("expire a")
	r.expect()
	r.finish("a")
	r.expect("b")
}

func TestSaturatedItemsGetRoomOldestFirst(t *testing.T) {
	r := newRig(t, effect.QueuePolicy{Concurrency: 1, MaxQueued: 1}, nil)
	r.add("a", "b", "c", "d")
	r.expect("a", "saturate c", "saturate d")
	r.update("c", func(it *queue.Item) { it.Saturated = true })
	r.update("d", func(it *queue.Item) { it.Saturated = true })
	r.expectWaits("b concurrency", "c saturated", "d saturated")
	r.finish("a")
	r.expect("b", "room c")
	r.finish("b")
	r.add("e")
	r.expect("saturate e")
	r.update("c", func(it *queue.Item) { it.Saturated, it.Tried = false, true })
	r.expect("c", "room d")
}

func TestFullQueueLetsInTheItemThatItsFIFOItemsWaitFor(t *testing.T) {
	r := newRig(t, effect.QueuePolicy{MaxQueued: 1, FIFO: true}, nil)
	r.addWith("first", func(it *queue.Item) { it.Stalled = "blocked" })
	r.add("second")
	r.expect()
	r.update("first", func(it *queue.Item) { it.Stalled = "" })
	r.expectInTurn("first", "second")
}

func TestBackpressureTakesEveryItemAndSaysFull(t *testing.T) {
	r := newRig(t, effect.QueuePolicy{Concurrency: 1, MaxQueued: 2, Backpressure: true}, nil)
	r.add("a", "b", "c", "d")
	for i, name := range []string{"a", "b", "c"} {
		r.expect(name)
		if r.Full("q") != (i < 2) {
			t.Fatalf("full is %v with %d queued", r.Full("q"), 3-i)
		}
		r.finish(name)
	}
}

func TestQueuesListsDeclaredControlledAndBusyQueues(t *testing.T) {
	r := newRig(t, effect.QueuePolicy{Concurrency: 1, MaxQueued: 1, Rate: perSecond(5)}, nil)
	r.add("a", "b", "c")
	r.addWith("d", func(it *queue.Item) { it.Stalled = "held" })
	r.drain()
	r.SetControl("set", queue.Control{Paused: true, Concurrency: 9}, r.now)
	r.SetControl("unset", queue.Control{}, r.now)
	idle := effect.DefaultQueue("idle")
	expectJSON(t, r.Queues(map[string]*effect.QueuePolicy{"idle": &idle}), `[`+
		`{"name":"idle","queued":0,"in_flight":0,"saturated":0,"stalled":0,"concurrency":64,"rate":"","paused":false,"full":false},`+
		`{"name":"q","queued":1,"in_flight":1,"saturated":1,"stalled":1,"concurrency":1,"rate":"5/s","paused":false,"full":false},`+
		`{"name":"set","queued":0,"in_flight":0,"saturated":0,"stalled":0,"concurrency":9,"rate":"","paused":true,"full":false}]`)
}
