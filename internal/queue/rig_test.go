package queue_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/queue"
)

var epoch = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

func perSecond(n int) effect.Rate { return effect.Rate{Count: n, Per: time.Second} }

// rig drives a scheduler by hand.
type rig struct {
	*queue.Scheduler
	t      *testing.T
	now    time.Time
	policy effect.QueuePolicy
	items  map[string]queue.Item
}

func newRig(t *testing.T, p effect.QueuePolicy, quotas map[string]effect.Quota) *rig {
	p.Name = "q"
	return &rig{Scheduler: queue.New(quotas), t: t, now: epoch, policy: p, items: map[string]queue.Item{}}
}

// add admits items named "effect", "partition/effect" or "tenant:partition/effect".
func (r *rig) add(names ...string) {
	for _, name := range names {
		r.addWith(name, func(*queue.Item) {})
	}
}

func (r *rig) addWith(name string, change func(*queue.Item)) {
	policy := r.policy
	item := queue.Item{Effect: name, Lineage: "main", Policy: &policy, Order: int64(len(r.items)), Metered: true, Since: r.now}
	if tenant, rest, ok := strings.Cut(name, ":"); ok {
		item.Tenant, name = tenant, rest
	}
	if partition, _, ok := strings.Cut(name, "/"); ok {
		item.Partition = partition
	}
	r.items[item.Effect] = item
	r.update(item.Effect, change)
}

func (r *rig) update(name string, change func(*queue.Item)) {
	item := r.items[name]
	change(&item)
	r.items[name] = item
	r.Put(item, r.now)
}

func (r *rig) finish(names ...string) {
	for _, name := range names {
		r.Remove(name)
		r.Release(name, r.now)
	}
}

func (r *rig) pass(d time.Duration) { r.now = r.now.Add(d) }

// drain returns every directive: the bare effect for a start, else "action effect".
func (r *rig) drain() (said []string) {
	for d, ok := r.Next(r.now); ok; d, ok = r.Next(r.now) {
		said = append(said, strings.TrimPrefix(d.Action.String()+" "+d.Effect, "start "))
	}
	return said
}

func (r *rig) expect(want ...string) {
	r.t.Helper()
	if got := r.drain(); !slices.Equal(got, want) {
		r.t.Fatalf("directives are %q, want %q", got, want)
	}
}

// expectInTurn finishes each start before it looks for the next.
func (r *rig) expectInTurn(want ...string) {
	r.t.Helper()
	for _, name := range want {
		r.expect(name)
		r.finish(name)
	}
}

func (r *rig) expectWake(after time.Duration) {
	r.t.Helper()
	if at, ok := r.Wake(r.now); !ok || at.Sub(r.now) != after {
		r.t.Fatalf("wakes after %v (%v), want %v", at.Sub(r.now), ok, after)
	}
}

func (r *rig) expectWaits(want ...string) {
	r.t.Helper()
	var got []string
	for _, w := range r.Inspect("", r.now, 0) {
		got = append(got, w.Effect+" "+w.WaitsFor)
	}
	if !slices.Equal(got, want) {
		r.t.Fatalf("waiting are %q, want %q", got, want)
	}
}

func numbered(prefix string, n int) []string {
	names := make([]string, n)
	for i := range names {
		names[i] = fmt.Sprint(prefix, i)
	}
	return names
}

func expectJSON(t *testing.T, v any, want string) {
	t.Helper()
	if got, err := json.Marshal(v); err != nil || string(got) != want {
		t.Fatalf("got  %s (%v)\nwant %s", got, err, want)
	}
}
