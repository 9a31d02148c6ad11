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
		if wait := s.Depart(fmt.Sprint(i), now); wait != want*interval {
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
