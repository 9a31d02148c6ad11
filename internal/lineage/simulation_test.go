package lineage_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/queue"
)

// The rules act only on what is true: "seen" is appended for orders that the provider has written.
const simulatedRules = frozen + `
rule control.cancel(e) :- effect.of.pay(e, o, _), flag("cancel", o, 1).
rule control.resolve(e, "succeeded") :- effect.of.pay(e, o, _), flag("seen", o, 1).`

// simulation drives lineages and the scheduler as a node does.
type simulation struct {
	t         *rapid.T
	now       time.Time
	rigs      []*rig
	scheduler *queue.Scheduler
	provider  *provider
	flights   []*flight
}

// flight is an attempt whose answer is on its way.
type flight struct {
	rig    *rig
	call   effect.Call
	result effect.Result
}

func newSimulation(t *rapid.T) *simulation {
	p := &provider{t: t, safety: pick(t, unsafe, byKey, byDeclaration), truths: map[string]*truth{}}
	p.frozen = limits{concurrency: pick(t, 1, 2, 4), interval: pick(t, 0, time.Second)}
	p.limits, p.fifo = p.frozen, rapid.Bool().Draw(t, "fifo")
	s := source{
		rules:   simulatedRules,
		binding: fmt.Sprintf("retry = { %s, on_exhausted = %q }\n", pick(t, "max_attempts = 1", "max_attempts = 3", `max_elapsed = "10s"`), pick(t, "failed", "reconcile")),
		tables: fmt.Sprintf("[work_queues.bank]\nconcurrency = %d\npartition_by = [\"cents\"]\npartition_concurrency = 1\nmax_queued = %d\n",
			p.concurrency, pick(t, 2, 100)),
	}
	switch p.safety {
	case byKey:
		s.request = keyed
	case byDeclaration:
		s.binding += idempotent
	}
	if p.fifo {
		s.tables += "ordering = \"fifo\"\n"
	}
	if p.interval > 0 {
		s.tables += `rate = "1/s"`
	}
	sim := &simulation{t: t, now: epoch, provider: p, scheduler: queue.New(nil)}
	for _, name := range []string{"one:a", "one:b", "two"} {
		sim.rigs = append(sim.rigs, namedRig(t, s.program(), name))
	}
	return sim
}

func (s *simulation) running(id string) bool {
	return slices.ContainsFunc(s.flights, func(f *flight) bool { return f.call.Effect == id })
}

func (s *simulation) tell(work ...lineage.Work) {
	for _, w := range work {
		switch running := s.running(w.Effect); {
		case w.Gone && running:
		case w.Gone:
			s.scheduler.Remove(w.Effect)
		default:
			if running && w.Stalled == "" {
				w.Stalled = "in_flight"
			}
			s.scheduler.Put(w.Item, s.now)
		}
	}
}

// dispatch follows directives until there are none, then checks what the lineages report.
func (s *simulation) dispatch() {
	for {
		for _, r := range s.rigs {
			s.tell(r.Changed(nil)...)
		}
		d, ok := s.scheduler.Next(s.now)
		if !ok {
			break
		}
		s.follow(d, s.rigs[slices.IndexFunc(s.rigs, func(r *rig) bool { return r.name == d.Lineage })])
	}
	for _, r := range s.rigs {
		for _, e := range r.effects() {
			s.provider.checkReport(e)
		}
	}
}

func (s *simulation) follow(d queue.Directive, r *rig) {
	switch d.Action {
	case queue.Start:
		if s.running(d.Effect) || !r.start(d.Effect) {
			s.tell(r.Work(d.Effect))
			s.scheduler.Release(d.Effect, s.now)
			return
		}
		s.provider.checkLimits(s, r, d.Effect)
		s.flights = append(s.flights, &flight{r, r.calls[d.Effect], s.provider.serve(r, d.Effect)})
	case queue.Saturate:
		r.Saturate(d.Effect, s.now)
	case queue.Room:
		r.Place(d.Effect, s.now)
	case queue.Expire:
		r.Abandon(d.Effect, s.now)
	case queue.Deny:
		r.Deny(d.Effect, openGates, s.now)
	}
	s.tell(r.Work(d.Effect))
}

func (s *simulation) land(f *flight) {
	f.rig.Finish(f.call.Effect, f.call.Attempt, f.result, s.now)
	s.flights = slices.DeleteFunc(s.flights, func(g *flight) bool { return g == f })
	s.tell(f.rig.Work(f.call.Effect))
	s.scheduler.Release(f.call.Effect, s.now)
}

func (s *simulation) wait(d time.Duration) {
	s.now = s.now.Add(d)
	for _, r := range s.rigs {
		r.now = s.now
	}
}

func (s *simulation) control(l limits) {
	s.provider.controlled = l
	s.provider.limits = limits{paused: l.paused, concurrency: s.provider.frozen.concurrency, interval: s.provider.frozen.interval}
	if l.concurrency > 0 {
		s.provider.concurrency = l.concurrency
	}
	s.scheduler.SetControl("bank", queue.Control{Paused: l.paused, Concurrency: l.concurrency}, s.now)
}

func (s *simulation) crash() {
	s.flights, s.scheduler = nil, queue.New(nil)
	s.scheduler.Resume(nil, s.now)
	s.control(s.provider.controlled)
	for _, r := range s.rigs {
		r.restart()
	}
}

// settle resolves a parked effect as an operator would who has asked the provider.
func (s *simulation) settle(r *rig, id string) {
	verdict := lineage.Failed
	if s.provider.truth(id).writes > 0 {
		verdict = lineage.Succeeded
	}
	_, _ = r.resolve(id, verdict) // refused unless it is parked
}

func (s *simulation) step(n int) {
	t, r := s.t, pick(s.t, s.rigs...)
	switch pick(t, "land", "ask", "meddle", "wait", "land", "ask", "meddle", "crash", "control") {
	case "ask":
		s.wait(time.Millisecond)
		r.add(ask(fmt.Sprint("o", n), pick[int64](t, 1, 2, 3)))
	case "land":
		if len(s.flights) > 0 {
			s.land(pick(t, s.flights...))
		}
	case "wait":
		s.wait(pick(t, 2*time.Second, 300*time.Millisecond, 2*time.Minute, 25*time.Hour))
		s.scheduler.Renew(s.now)
	case "crash":
		s.crash()
	case "control":
		s.control(limits{paused: pick(t, false, false, true), concurrency: pick(t, 0, 1, 3)})
	case "meddle":
		if effects := r.effects(); len(effects) > 0 {
			s.meddle(r, pick(t, effects...))
		}
	}
	s.dispatch()
}

func orderOf(e lineage.EffectView) string {
	return string(e.Identity[len(`{"order":"`) : len(e.Identity)-len(`"}`)])
}

func (s *simulation) meddle(r *rig, e lineage.EffectView) {
	truth := s.provider.truth(e.ID)
	switch what := pick(s.t, "grant", "cancel", "unblock", "rule", "settle", "retry", "seen"); what {
	case "grant":
		truth.granted = second(r.resolve(e.ID, lineage.Again)) == nil || truth.granted
	case "settle":
		s.settle(r, e.ID)
	case "rule":
		r.add(flag(pick(s.t, "cancel", "freeze"), orderOf(e), pick[int64](s.t, 1, 0)))
	case "seen":
		if truth.writes > 0 {
			r.add(flag("seen", orderOf(e), 1))
		}
	default:
		_ = r.operate(lineage.Action(what), e.ID) // refused in most states
	}
}

// drain stops the faults and does an operator's part. Every effect must then come to an end.
func (s *simulation) drain() {
	s.provider.healthy = true
	s.control(limits{})
	for range 200 {
		open := 0
		for _, r := range s.rigs {
			for e := range r.Effects(lineage.Filter{State: "open"}, allRunning) {
				if gate := r.Work(e.ID).Gate; gate != nil {
					r.Ungate(e.ID, *gate, s.now)
				}
				if e.WaitsFor == "held" {
					r.add(flag("freeze", orderOf(e), 0))
				}
				s.settle(r, e.ID)
				open++
			}
		}
		if s.dispatch(); open == 0 {
			return
		}
		for len(s.flights) > 0 {
			s.land(s.flights[0])
		}
		s.wait(time.Hour)
	}
	s.t.Fatalf("work is stuck: %+v", s.scheduler.Inspect("", s.now, 10))
}

func TestNoFaultRepeatsAWriteGuessesAnOutcomeOrPassesALimit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := newSimulation(t)
		for n := range 120 {
			s.step(n)
		}
		s.drain()
		for _, r := range s.rigs {
			r.replays()
		}
	})
}
