package lineage_test

import (
	"bytes"
	"encoding/json"
	"math"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/lineage"
	_ "github.com/tarski/tarski/internal/seededtest"
)

const busyRules = timerRules + `
relation ratio(n: int)
rule intent.remind(o, 1000) :- effect.of.pay(_, o, _), flag("remind", o, 1).
rule intent.remind(o, 0) :- effect.of.pay(e, o, _), effect.failed(e, _, _).
rule intent.pay(o, 9) :- flag("rival", o, 1).
rule intent.pay(o, 8) :- flag("late", o, 1), passed(1893456002000).
rule control.cancel(e) :- effect.of.pay(e, o, _), flag("cancel", o, 1).
rule control.resolve(e, "failed") :- effect.of.pay(e, o, _), flag("settle", o, 1).
rule control.resolve(e, "succeeded") :- effect.of.pay(e, o, _), flag("settle", "a", 1).
rule ratio(10 / id) :- paid(o, id), not flag("stop", o, 0).
invariant frozen(order) never flag("freeze", order, 1).
invariant large(order, cents) never ask(order, cents), cents > 2.
invariant stopped() never flag("stop", "a", 1).
invariant busy() never flag("stop", "b", 1), effect.queued(_, _).
`

// busyPrograms can each take over from any other.
func busyPrograms() (all []*lineage.Program) {
	for _, s := range []source{
		{},
		{binding: `on_change = "send"`},
		{binding: `on_change = "send"`, request: keyed, pay: `rule intent.pay(o, c) :- ask(o, c), s = sum x : { effect.of.pay(_, p, x), p != o }, s + c < 5.`},
		{binding: `on_change = "ignore"` + "\nretry = { max_attempts = 2 }", pay: `rule intent.pay(o, c + 1) :- ask(o, c).`},
		{edit: []string{"response.json.id", "response.json.other"}},
	} {
		s.rules, s.tables = busyRules, timerTable
		all = append(all, s.program())
	}
	return all
}

func pick[T any](t *rapid.T, from ...T) T { return rapid.SampledFrom(from).Draw(t, "pick") }

func anyObservation(t *rapid.T) lineage.Observation {
	order := pick(t, "a", "b", "c")
	if rapid.Bool().Draw(t, "flag") {
		return flag(pick(t, "freeze", "stop", "rival", "cancel", "settle", "remind", "late"), order, pick[int64](t, 1, 0))
	}
	o := ask(order, pick[int64](t, 1, 2, 3, 1, 2, math.MaxInt64))
	o.ID = pick(t, "", "", "", "x", "y")
	return o
}

// twins are given the same commands. The steady one is never reloaded, and sees only batches that were
// accepted, one observation at a time. The other is reloaded at random and also sees those that were refused.
type twins struct {
	t              *rapid.T
	programs       []*lineage.Program
	steady, shaken *rig
}

func newTwins(t *rapid.T, programs []*lineage.Program) twins {
	first := pick(t, programs...)
	return twins{t, programs, namedRig(t, first, "main"), namedRig(t, first, "main")}
}

func (w twins) both(command func(r *rig)) { command(w.steady); command(w.shaken) }

func (w twins) withEffect(command func(r *rig, id string)) {
	if effects := w.steady.effects(); len(effects) > 0 {
		id := pick(w.t, effects...).ID
		w.both(func(r *rig) { command(r, id) })
	}
}

func (w twins) appendBatch(batch []lineage.Observation) {
	w.both(func(r *rig) { r.Resume(allRunning, r.now) })
	if _, err := w.shaken.try(slices.Clone(batch)...); err == nil {
		for _, o := range batch {
			w.steady.add(o)
		}
	}
}

func (w twins) step() {
	t, steady, shaken := w.t, w.steady, w.shaken
	batches := rapid.SliceOfN(rapid.Custom(anyObservation), 1, 5)
	switch pick(t, "append", "append", "refuse", "attempt", "attempt", "reload", "clock", "operate", "waive", "witness", "start", "deploy") {
	case "append":
		w.appendBatch(batches.Draw(t, "batch"))
	case "refuse":
		w.appendBatch(append(batches.Draw(t, "batch"), unmappable))
	case "witness":
		o := pick(t, anyObservation(t), unmappable)
		w.both(func(r *rig) { r.Witness([]lineage.Observation{o}, "hook", r.now) })
	case "start":
		abandon := rapid.Bool().Draw(t, "abandon")
		w.withEffect(func(r *rig, id string) {
			if r.start(id); abandon {
				r.Abandon(id, r.now)
			}
		})
	case "attempt":
		status, body := pick(t, 200, 200, 402, 429, 500, 1, 2, 3), pick(t, `{"id":1,"other":1}`, `{"id":2}`, `{"id":0}`, `[]`)
		w.withEffect(func(r *rig, id string) {
			if r.start(id); status < 100 {
				r.finish(id, []effect.Result{lost, notTaken, rejected}[status-1])
			} else {
				r.finish(id, r.answer(id, status, body))
			}
		})
	case "operate":
		action, verdict := pick(t, lineage.Unblock, lineage.Retry, lineage.Cancel), pick(t, lineage.Again, lineage.Failed, lineage.Succeeded)
		w.withEffect(func(r *rig, id string) {
			if diag.Code(r.operate(action, id)) == "effect.state.conflict" {
				_, _ = r.resolve(id, verdict) // refused unless it is parked
			}
		})
	case "waive":
		w.both(func(r *rig) { r.Resume(allRunning, r.now) })
		if holds := len(steady.Holds()); holds > 0 {
			n := rapid.IntRange(0, holds-1).Draw(t, "hold")
			w.both(func(r *rig) { r.waive(n) })
		}
	case "clock":
		step := pick(t, time.Second, 3*time.Second, -2*time.Second, 25*time.Hour)
		w.both(func(r *rig) { r.wait(step); r.Wake(r.now) })
	case "reload":
		shaken.ok(shaken.load(shaken.Program()))
	case "deploy":
		p := pick(t, steady.Program(), steady.Program(), pick(t, w.programs...))
		if p != steady.Program() {
			w.both(func(r *rig) { r.deploy(p) })
		}
	}
}

func (w twins) agree() {
	if !bytes.Equal(w.steady.stored(), w.shaken.stored()) {
		w.t.Fatalf("the logs differ:\n%s\n%s", w.steady.listing(), w.shaken.listing())
	}
	w.steady.same(w.shaken.Summary(), w.steady.Summary())
}

func TestTheSameCommandsGiveTheSameLog(t *testing.T) {
	all := busyPrograms()
	rapid.Check(t, func(t *rapid.T) {
		w := newTwins(t, all)
		for range 60 {
			w.step()
			w.agree()
		}
		w.steady.same(w.shaken.picture(), w.steady.picture())
		w.steady.replays()
	})
}

func (r *rig) listing() (lines []byte) {
	for _, rec := range r.records() {
		lines = append(append(lines, must(json.Marshal(rec.Entry()))...), '\n')
	}
	return lines
}
