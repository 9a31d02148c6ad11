package queue_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/queue"
)

// throughJSON returns a pacing as the next run would read it.
func throughJSON(p queue.Pacing) (*queue.Pacing, error) {
	text, err := json.Marshal(p)
	if err != nil {
		return nil, err
	}
	var read queue.Pacing
	return &read, json.Unmarshal(text, &read)
}

// restart replaces the scheduler with an empty one that has resumed its pacing.
func (r *rig) restart(clean bool, quotas map[string]effect.Quota) {
	r.t.Helper()
	saved, err := throughJSON(r.Pacing(r.now))
	if err != nil {
		r.t.Fatal(err)
	}
	if !clean {
		saved = nil
	}
	r.Scheduler = queue.New(quotas)
	r.Resume(saved, r.now)
}

func TestProviderSeesConcurrencyAndRateHoldThroughRetriesAndRestarts(t *testing.T) {
	r := newRig(t, effect.QueuePolicy{Concurrency: 4, Rate: perSecond(10), Burst: 1, Lease: time.Minute}, nil)
	names := numbered("e", 50)
	r.add(names...)
	var last time.Time
	var requests, peak int
	answers := map[string]time.Time{}
	for ms := 0; len(r.items) > 0; ms++ {
		if ms > 20_000 {
			t.Fatalf("%d items never finished", len(r.items))
		}
		if ms == 1010 || ms == 6020 {
			r.restart(ms == 1010, nil)
			clear(answers)
			for _, item := range r.items {
				r.Put(item, r.now)
			}
		}
		for _, name := range names {
			switch at, open := answers[name]; {
			case !open || at.After(r.now):
				continue
			case r.items[name].Tried:
				r.finish(name)
				delete(r.items, name)
			default:
				r.update(name, func(it *queue.Item) { it.Tried, it.NotBefore = true, r.now.Add(time.Second) })
				r.Release(name, r.now)
			}
			delete(answers, name)
		}
		for _, name := range r.drain() {
			if gap := r.now.Sub(last); gap < 100*time.Millisecond {
				t.Fatalf("%s came %v after the request before", name, gap)
			}
			requests++
			last, answers[name] = r.now, r.now.Add(time.Duration(requests%8)*150*time.Millisecond)
			peak = max(peak, len(answers))
		}
		r.pass(time.Millisecond)
	}
	if peak != 4 || requests < 100 {
		t.Fatalf("%d requests, at most %d at once; want two for each item, and 4", requests, peak)
	}
}

func TestHighRateIsReachedWithLateTimers(t *testing.T) {
	r := newRig(t, effect.QueuePolicy{Rate: perSecond(1_000_000), Burst: 1}, nil)
	r.add(numbered("e", 10_000)...)
	for i, want := range []int{5000, 1000, 1000} {
		if got := len(r.drain()); got != want {
			t.Fatalf("%d starts at millisecond %d, want %d", got, i, want)
		}
		r.pass(time.Millisecond)
	}
}

func TestClockJumpsNeitherStallNorFlood(t *testing.T) {
	r := newRig(t, effect.QueuePolicy{Rate: perSecond(10), Burst: 2}, nil)
	r.add(numbered("e", 10)...)
	r.expect("e0", "e1")
	r.pass(-time.Hour)
	r.expect()
	r.expectWake(100 * time.Millisecond)
	r.pass(100 * time.Millisecond)
	r.expect("e2")
	r.pass(24 * time.Hour)
	r.expect("e3", "e4")
	for range 10 {
		r.pass(-50 * time.Millisecond)
		r.expect()
		r.pass(50 * time.Millisecond)
		r.expect()
	}
}

func TestNewRateTakesEffectAtOnceWithoutANewBurst(t *testing.T) {
	r := newRig(t, effect.QueuePolicy{Rate: effect.Rate{Count: 1, Per: time.Hour}}, nil)
	r.add("a", "b")
	r.expect("a")
	r.expectWaits("b rate")
	r.SetControl("q", queue.Control{Rate: perSecond(10)}, r.now)
	r.expect()
	r.expectWake(100 * time.Millisecond)
}

func TestOldAndNewRatesDoNotAddUp(t *testing.T) {
	r := newRig(t, effect.QueuePolicy{Rate: perSecond(10)}, nil)
	r.add(numbered("old", 30)...)
	starts := len(r.drain())
	r.policy.Rate = perSecond(20)
	r.add(numbered("new", 30)...)
	for range 1001 {
		starts += len(r.drain())
		r.pass(time.Millisecond)
	}
	if starts != 21 {
		t.Fatalf("%d starts in a second, want 21", starts)
	}
}

func TestQuotaPacesEachTenantAndIsSharedOutAmongQueues(t *testing.T) {
	r := newRig(t, effect.QueuePolicy{}, map[string]effect.Quota{"*": {Rate: perSecond(1)}})
	r.add("a:1", "a:2", "a:3", "a:4", "b:1")
	r.addWith("a:free", func(it *queue.Item) { it.Metered = false })
	r.policy.Name = "other"
	r.add("a:5", "a:6")
	r.expect("a:1", "b:1", "a:free")
	r.expectWaits("a:2 quota", "a:3 quota", "a:4 quota", "a:5 quota", "a:6 quota")
	for _, name := range []string{"a:5", "a:2", "a:6", "a:3"} {
		r.expectWake(time.Second)
		r.pass(time.Second)
		r.update("a:4", func(*queue.Item) {})
		r.expect(name)
	}
}

func TestQuotaDeniesOnceAndNeverOnAGuess(t *testing.T) {
	quotas := map[string]effect.Quota{"a": {Rate: perSecond(1), Deny: true}}
	r := newRig(t, effect.QueuePolicy{}, quotas)
	r.add("a:1", "a:2", "b:1", "b:2")
	r.expect("a:1", "b:1", "deny a:2", "b:2")
	r.restart(true, quotas)
	r.add("a:3")
	r.expect("deny a:3")
	r.pass(time.Second)
	r.expect()

	r.restart(false, quotas)
	r.add("a:4", "a:5")
	r.expect()
	r.expectWake(time.Second)
	r.pass(time.Second)
	r.expect("a:4", "deny a:5")
}
