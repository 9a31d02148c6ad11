package queue_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/queue"
)

var (
	queueNames  = []string{"q1", "q2"}
	tenantNames = []string{"t1", "t2", "t3"}
	rates       = []effect.Rate{{}, perSecond(1), perSecond(7), perSecond(500)}
	pauses      = []time.Duration{time.Millisecond, 60 * time.Millisecond, time.Second, time.Hour}
)

// world plays a node that does everything in any order.
type world struct {
	checker
	s        *queue.Scheduler
	policies []effect.QueuePolicy
	mixed    map[string]bool // queues that have had more than one rate or burst
	admitted int
}

func pick[T any](w *world, from ...T) T { return rapid.SampledFrom(from).Draw(w.t, "choice") }

func newWorld(t *rapid.T) *world {
	w := &world{mixed: map[string]bool{}, checker: checker{
		t: t, now: epoch, controls: map[string]queue.Control{}, ledgers: map[string]ledger{}, counted: map[limiter][]time.Duration{},
	}}
	w.quotas = map[string]effect.Quota{}
	for _, name := range []string{"t1", "*"} {
		w.quotas[name] = effect.Quota{Rate: pick(w, rates...), Burst: pick(w, 1, 3), Deny: pick(w, false, true)}
	}
	for _, name := range queueNames {
		rate, burst := pick(w, rates...), pick(w, 1, 3)
		w.mixed[name] = pick(w, false, true)
		for range pick(w, 1, 3) {
			if w.mixed[name] {
				rate, burst = pick(w, rates...), pick(w, 1, 3)
			}
			w.policies = append(w.policies, effect.QueuePolicy{
				Name: name, Concurrency: pick(w, 1, 2, 8), PartitionConcurrency: pick(w, 0, 1, 2), FIFO: pick(w, false, true),
				Lease: pick(w, 3*time.Second, time.Minute), Rate: rate, Burst: burst,
				MaxQueued: pick(w, 1, 3, 1000), Backpressure: pick(w, false, false, true),
			})
		}
	}
	w.s = queue.New(w.quotas)
	return w
}

func (w *world) assumeEmpty(name string) {
	w.ledgers[name] = ledger{starts: w.ledgers[name].starts, emptied: new(w.elapsed)}
}

func (w *world) put(j *job) {
	j.denied = false
	if w.mixed[j.Policy.Name] {
		w.assumeEmpty(j.Policy.Name)
	}
	w.s.Put(j.Item, w.now)
}

func (w *world) admit() {
	for range pick(w, 1, 2, 6) {
		w.admitted++
		j := &job{Item: queue.Item{
			Effect: fmt.Sprint("e", w.admitted), Tenant: pick(w, tenantNames...), Partition: pick(w, "", "x", "y"),
			Policy: new(pick(w, w.policies...)), Priority: pick[int64](w, 0, 1), Order: int64(w.admitted - pick(w, 0, 1, 9)),
			Metered: pick(w, true, false), Stalled: pick(w, "", "", "", "blocked"),
		}}
		w.jobs = append(w.jobs, j)
		w.put(j)
	}
}

// some returns an action on one job that matches, if there is any.
func (w *world) some(match func(*job) bool, do func(*job)) func() {
	return func() {
		if jobs := slices.DeleteFunc(slices.Clone(w.jobs), func(j *job) bool { return !match(j) }); len(jobs) > 0 {
			do(jobs[rapid.IntRange(0, len(jobs)-1).Draw(w.t, "job")])
		}
	}
}

// record brings the item up to date with the directives so far, as the log would.
func (w *world) record(j *job) {
	j.Saturated, j.Tried = j.refused, j.Tried || j.invited || j.running
	w.put(j)
}

func (w *world) update(j *job) {
	j.Stalled, j.Priority = pick(w, "", "", "parked"), pick[int64](w, 0, 1)
	j.NotBefore = pick(w, time.Time{}, w.now.Add(pick(w, pauses...)))
	if j.Tried && pick(w, false, false, true) {
		j.Policy, j.Partition, j.Metered = new(pick(w, w.policies...)), pick(w, "", "x"), pick(w, true, false)
	}
	w.record(j)
}

func (w *world) remove(j *job) {
	j.removed = true
	w.s.Remove(j.Effect)
	w.dropRemoved()
}

func (w *world) release(j *job) {
	j.running = false
	if w.mixed[j.Policy.Name] {
		w.assumeEmpty(j.Policy.Name)
	}
	w.s.Release(j.Effect, w.now)
	w.dropRemoved()
}

func (w *world) finish(j *job) {
	w.remove(j)
	w.release(j)
}

func (w *world) dropRemoved() {
	w.jobs = slices.DeleteFunc(w.jobs, func(j *job) bool { return j.removed && !j.running })
}

func (w *world) control(name string, c queue.Control) {
	if c.Rate != w.controls[name].Rate {
		w.mixed[name] = true
		maps.DeleteFunc(w.counted, func(l limiter, _ []time.Duration) bool { return l.name == name })
	}
	if w.mixed[name] {
		w.assumeEmpty(name)
	}
	w.controls[name] = c
	w.s.SetControl(name, c, w.now)
}

func (w *world) pass(d time.Duration) {
	w.now, w.elapsed = w.now.Add(d), w.elapsed+max(d, 0)
	w.s.Wake(w.now)
}

func (w *world) renew() {
	for _, j := range w.jobs {
		if j.running && j.expires > w.elapsed {
			j.expires = w.elapsed + j.placed.Policy.Lease
		}
	}
	w.s.Renew(w.now)
}

// restart rebuilds the scheduler from the log, in any order.
func (w *world) restart() {
	saved, err := throughJSON(w.s.Pacing(w.now))
	w.require(err == nil, "pacing: %v", err)
	w.pass(pick(w, 0, 60*time.Millisecond, -time.Hour))
	if pick(w, false, true) {
		saved = nil
		for _, name := range slices.Concat(queueNames, tenantNames) {
			w.assumeEmpty(name)
		}
	}
	w.s = queue.New(w.quotas)
	steps := []func(){func() { w.s.Resume(saved, w.now) }}
	for _, name := range queueNames {
		steps = append(steps, func() { w.control(name, w.controls[name]) })
	}
	for _, j := range w.jobs {
		if j.Tried, j.running = j.Tried || j.running, false; !j.removed {
			steps = append(steps, func() { w.record(j) })
		}
	}
	w.dropRemoved()
	for _, step := range rapid.Permutation(steps).Draw(w.t, "order") {
		step()
	}
}

func (w *world) drain() (said int) {
	for d, ok := w.s.Next(w.now); ok; d, ok = w.s.Next(w.now) {
		w.directive(d)
		said++
	}
	w.rest(w.s)
	return said
}

// sleep waits for as long as Wake allows, and checks that nothing was missed.
func (w *world) sleep() bool {
	w.drain()
	at, ok := w.s.Wake(w.now)
	if !ok {
		at = w.now.Add(48 * time.Hour)
	}
	w.require(at.After(w.now), "woken with nothing to do")
	w.pass(at.Sub(w.now) - 1)
	w.require(w.drain() == 0, "woken late")
	w.pass(1)
	return ok
}

// runDry lifts every outside obstacle and requires that every job then gets its start.
func (w *world) runDry() {
	for _, name := range queueNames {
		w.control(name, queue.Control{})
	}
	for len(w.jobs) > 0 {
		for _, j := range slices.Clone(w.jobs) {
			if j.Stalled = ""; j.running || j.denied {
				w.finish(j)
			} else {
				w.record(j)
			}
		}
		if len(w.jobs) > 0 && w.drain() == 0 {
			w.require(w.sleep(), "stuck: %+v", w.s.Inspect("", w.now, 0))
		}
	}
}

func TestNoHistoryPassesALimitIdlesOrLosesAnItem(t *testing.T) {
	open := func(j *job) bool { return !j.removed }
	running := func(j *job) bool { return j.running }
	rapid.Check(t, func(t *rapid.T) {
		w := newWorld(t)
		actions := []func(){
			w.admit, w.some(running, w.finish), w.some(open, w.update), func() { w.sleep() }, w.some(running, w.release),
			w.some(open, w.record), w.some(open, w.remove), w.renew, w.restart,
			func() { w.pass(pick(w, pauses...)) },
			func() { w.pass(-pick(w, time.Second, time.Hour)) },
			func() {
				w.control(pick(w, queueNames...), queue.Control{
					Paused: pick(w, false, false, true), Concurrency: pick(w, 0, 1, 4), Rate: pick(w, effect.Rate{}, pick(w, rates...)),
				})
			},
		}
		for range pick(w, 100, 30, 5) {
			if pick(w, actions...)(); pick(w, true, true, false) {
				w.drain()
			}
		}
		w.runDry()
	})
}
