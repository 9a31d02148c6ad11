package lineage_test

import (
	"strings"
	"testing"
	"time"

	"github.com/tarski/tarski/internal/lineage"
)

func TestOneOrdersTroubleHoldsNoOther(t *testing.T) {
	r := newRig(t, source{rules: frozen})
	r.add(ask("a", 1), flag("freeze", "a", 1), flag("freeze", "b", 1), ask("b", 1))
	r.Witness([]lineage.Observation{unmappable, ask("c", 1)}, "hook", r.now)
	r.expect("a1 queued", "c1 queued")
	r.same(r.facts("runtime.quarantined"), `[(7, "ask", "mapper.field.missing")]`)
	r.same([]bool{r.start(r.id(0)), r.start(r.id(1))}, "[false true]")
	r.Changed(nil)
	r.add(flag("freeze", "a", 0), flag("freeze", "b", 0))
	r.expect("a1 queued", "c1 in_flight", "b1 queued")
	r.same(r.Changed(nil)[0].Effect, r.id(0))
	r.same(r.start(r.id(0)), true)
	r.replays()
}

func TestAWaiverCoversWhatWasShownUntilItsCauseEnds(t *testing.T) {
	r := newRig(t, source{rules: `invariant stopped() never flag("stop", _, 1).`})
	r.add(flag("stop", "", 1), ask("a", 1))
	shown := r.Holds()[0]
	r.same(string(shown.Releases[0].Values), `{"order":"a","cents":1}`)
	r.add(ask("b", 1))
	r.fails(second(r.Waive(shown.ID, shown.Token, operator, r.now)), "hold.changed")
	r.same(r.Summary().Attention, true)
	r.waive(0)
	r.same(r.Summary().Attention, false)
	r.restart()
	r.add(ask("c", 1), flag("stop", "", 0), flag("stop", "", 1), ask("d", 1))
	r.expect("a1 queued", "b1 queued", "c1 queued")
	r.same(r.holds(), "[invariant.violated]")
	r.replays()
}

func TestARefusedBatchDoesNotLoseAHeldIntent(t *testing.T) {
	r := newRig(t, source{rules: frozen, pay: onGo})
	r.add(flag("freeze", "a", 1), goAhead, ask("a", 1))
	r.fails(second(r.try(flag("go", "", 0), flag("freeze", "a", 0), goAhead, unmappable)), "mapper.field.missing")
	r.expect()
	r.add(flag("freeze", "a", 0))
	r.expect("a1 queued")
}

func TestARuleErrorOnAReceiptHoldsTheLineage(t *testing.T) {
	r := newRig(t, source{rules: "relation ratio(n: int)\n" + `rule ratio(1 / id) :- paid(o, id), not flag("skip", o, 1).`})
	r.add(ask("a", 1))
	r.respond(r.id(0), 200, `{"id":0}`)
	r.add(ask("b", 1))
	r.expect("a1 succeeded")
	r.replays()
	r.add(flag("skip", "a", 1))
	r.expect("a1 succeeded", "b1 queued")
}

func TestHistoryThatNoLongerMapsHoldsTheLineage(t *testing.T) {
	r := newRig(t, source{})
	r.add(ask("a", 1), flag("x", "", 1))
	r.deploy(source{edit: []string{`n = "n"`, `n = "count"`}}.program())
	r.same(r.holds(), "[mapper.field.missing]")
	r.same(strings.HasPrefix(r.Holds()[0].Detail, `the program cannot map a stored observation of the kind "flag", at head 4: `), true)
	r.same(r.start(r.id(0)), false)
	r.waive(0)
	r.restart()
	r.same(r.start(r.id(0)), true)
	r.replays()
}

func TestARunawayChainIsHeld(t *testing.T) {
	for name, c := range map[string]struct {
		rules string
		most  int
	}{
		"straight":  {`rule intent.pay(o, c + 1) :- effect.of.pay(_, o, c).`, 1000},
		"branching": {"rule intent.pay(o, 2 * c) :- effect.of.pay(_, o, c).\nrule intent.pay(o, 2 * c + 1) :- effect.of.pay(_, o, c).", 100_255},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, source{edit: everyColumn, rules: c.rules})
			r.add(ask("a", 1))
			r.same(r.Summary().Open, c.most)
			if r.same(r.Summary().Attention, true); c.most == 1000 {
				r.restart()
				r.same(r.holds(), "[admission.runaway]")
				r.waive(0)
				r.same(r.Summary().Open, 2000)
				r.replays()
			}
		})
	}
}

func TestOnlyTimersThatWaitEndAChain(t *testing.T) {
	for wait, want := range map[string]string{"0": "[admission.runaway]", "1": "[]"} {
		r := newRig(t, source{tables: timerTable, rules: `relation intent.remind(n: int, after: int)
rule intent.remind(0, ` + wait + `).
rule intent.remind(n + 1, a) :- effect.of.remind(e, n, a), effect.succeeded(e, _).`})
		r.add(goAhead)
		for range 1100 {
			r.wait(time.Millisecond)
			r.Wake(r.now)
		}
		r.same(r.holds(), want)
	}
}

func TestAWaiverLapsesAtANewMatch(t *testing.T) {
	for name, c := range map[string]struct {
		invariant string
		next      lineage.Observation
	}{
		"another row":        {`big() never ask(o, c), c > 100.`, ask("c", 999)},
		"another value":      {`big(order) never ask(order, c), c > 100.`, ask("b", 999)},
		"a wildcard column":  {`big(order) never ask(order, _).`, ask("b", 999)},
		"an old row, let in": {`big() never ask(o, _), not flag("ok", o, 1).`, flag("ok", "a", 0)},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, source{rules: "invariant " + c.invariant, pay: `rule intent.pay(o, c) :- ask(o, c), o != "a".`})
			r.add(flag("ok", "a", 1), ask("b", 200))
			r.waive(0)
			r.restart()
			r.fails(second(r.try(c.next, unmappable)), "mapper.field.missing")
			r.same(r.holds(), "[]")
			if c.next.Kind == "flag" {
				r.add(ask("a", 1))
				r.same(r.holds(), "[]")
			}
			r.add(c.next)
			r.same(r.holds(), "[invariant.violated]")
			r.same(len(r.effects()), 1)
			r.same(r.start(r.id(0)), false)
			r.replays()
			r.waive(0)
			r.same(r.start(r.id(0)), true)
		})
	}
}

func TestAWaiverOutlastsAChangeInAnAggregate(t *testing.T) {
	for _, invariant := range []string{
		`over(order) never ask(order, c), s = sum x : { effect.of.pay(_, _, x) }, s + c > 100.`,
		`over(order) never s = sum n : { flag(_, order, n) }, s > 100.`,
	} {
		r := newRig(t, source{rules: "invariant " + invariant})
		r.add(flag("x", "a", 200), ask("a", 200))
		r.waive(0)
		r.add(flag("y", "a", 1))
		r.same(r.holds(), "[]")
		r.same(r.start(r.id(0)), true)
		r.replays()
	}
}

func TestAMatchMayBeWiderThanAnyRelation(t *testing.T) {
	r := newRig(t, source{rules: "invariant wide() never " + strings.Repeat("flag(_, _, _), ", 30) + "ask(_, _)."})
	r.add(flag("x", "", 1), ask("a", 1))
	r.waive(0)
	r.add(ask("b", 1))
	r.expect("a1 queued")
	r.replays()
}
