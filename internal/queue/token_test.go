package queue_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/queue"
)

func TestStartsThatWereHeldUpLeaveAtTheRate(t *testing.T) {
	const interval = 100 * time.Millisecond
	policy := effect.DefaultQueue("q")
	policy.Rate = effect.Rate{Count: 10, Per: time.Second}
	s, now := queue.New(nil), time.Unix(1e9, 0)
	for i := range 10 {
		s.Put(queue.Item{Effect: fmt.Sprint(i), Policy: &policy, Order: int64(i)}, now)
	}
	for i := range 5 {
		now = now.Add(interval)
		if d, ok := s.Next(now); !ok || !d.FreshUntil.After(now) {
			t.Fatalf("start %d: %+v", i, d)
		}
	}
	// The commit that all five waited for has landed. Only the last one's token is fresh.
	for i, want := range []time.Duration{1, 2, 3, 4, 0} {
		if wait, again := s.Depart(fmt.Sprint(i), now); wait != want*interval || again {
			t.Errorf("start %d waits %v", i, wait)
		}
	}
	if _, early := s.Next(now.Add(5*interval - 1)); early {
		t.Error("a new start got in among them")
	}
	if _, ok := s.Next(now.Add(5 * interval)); !ok {
		t.Error("no start followed them")
	}
}

func TestAStartThatWasHeldUpNeedsItsQueuesShareAgain(t *testing.T) {
	const interval = 100 * time.Millisecond
	policy := effect.DefaultQueue("q")
	policy.Rate = effect.Rate{Count: 10, Per: time.Second}
	s, now := queue.New(nil), time.Unix(1e9, 0)
	for i := range 3 {
		s.Put(queue.Item{Effect: fmt.Sprint(i), Policy: &policy, Order: int64(i)}, now)
	}
	s.Share(func(string) bool { return false }, now)
	share := func(tokens int) {
		s.SetShare("q", queue.Share{Of: queue.Limits{Concurrency: policy.Concurrency, Interval: interval, Burst: 1}, Slots: 3, Tokens: tokens}, now)
	}
	departs := func(effect string, want bool) {
		t.Helper()
		if wait, again := s.Depart(effect, now); (wait == 0) != want || again == want {
			t.Fatalf("%s: it waits %v, and asks again: %v", effect, wait, again)
		}
	}
	starts := func(want bool) {
		t.Helper()
		if d, ok := s.Next(now); ok != want {
			t.Fatalf("got %+v", d)
		}
	}
	share(1)
	for range 2 {
		starts(true)
		now = now.Add(interval)
	}
	departs("0", true)
	departs("1", false)
	share(0)
	now = now.Add(time.Second)
	departs("1", false)
	share(1)
	starts(false)
	departs("1", true)
	starts(false)
	now = now.Add(interval)
	starts(true)
}
