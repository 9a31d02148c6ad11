package lineage_test

import (
	"strings"
	"testing"
	"time"

	"github.com/tarski/tarski/internal/lineage"
)

func TestAdmissionsGoByNameThenValuesBeforeTheNextObservation(t *testing.T) {
	r := newRig(t, source{pay: onGo, tables: timerTable, rules: timerRules + `rule intent.remind("a", 5) :- flag("go", _, 1).`})
	r.add(ask("c", 1), ask("b", 2), goAhead, ask("a", 3))
	r.expect("b2 queued", "c1 queued", "a+5 queued", "a3 queued")
	r.same(r.kinds(), "[runtime.activated ask ask flag effect.admitted effect.admitted effect.admitted ask effect.admitted]")
	r.same(r.effects()[2].CausedBy, 4)
	r.add(flag("go", "", 0))
	r.respond(r.id(0), 200, `{"id":1}`) // although it is no longer derived
	r.replays()
}

func TestACapHoldsAgainstIntentsDerivedTogether(t *testing.T) {
	r := newRig(t, source{pay: capped})
	r.add(ask("a", 60), ask("b", 60), goAhead)
	r.expect("a60 queued")
	r.respond(r.id(0), 402, `{}`)
	r.expect("a60 failed http.status.402", "b60 queued")
	r.fails(r.operate(lineage.Retry, r.id(0)), "effect.retry.refused")
	r.replays()
}

func TestAnEffectHasFinishedOnlyWhileItIsTerminal(t *testing.T) {
	r := newRig(t, source{pay: capped})
	r.add(ask("a", 60), goAhead)
	r.same(r.facts("effect.finished"), "[]")
	r.wait(time.Second)
	r.respond(r.id(0), 402, `{}`)
	r.same(r.facts("effect.finished"), `[("`+r.id(0)+`", 1893456001000)]`)
	r.ok(r.operate(lineage.Retry, r.id(0)))
	r.same(r.facts("effect.finished"), "[]")
}

func TestRulesSeeAnEffectOnlyAtLaterHeads(t *testing.T) {
	r := newRig(t, source{pay: `rule intent.pay(o, c) :- ask(o, c), not effect.of.pay(_, o, _).`})
	r.add(ask("a", 1))
	r.same(r.facts("effect.admitted"), `[("`+r.id(0)+`", 3, 1893456000000)]`)
	r.same(r.facts("intent.pay"), "[]")
	r.expect("a1 queued")
}

func TestTheEffectFamilyFollowsTheLifecycle(t *testing.T) {
	r := newRig(t, source{})
	r.add(ask("a", 1))
	id := r.id(0)
	family := func(want string) {
		t.Helper()
		var got string
		for name := range strings.FieldsSeq("queued in_flight blocked reconcile_required succeeded failed conflict open terminal") {
			for _, row := range r.facts("effect." + name) {
				got += name + strings.NewReplacer(`"`+id+`", "intent.pay"`, "", id, "").Replace(row)
			}
		}
		r.same(got, want)
	}
	family(`queued()open()`)
	r.begin(id)
	family(`in_flight(, ".1")open()`)
	r.finish(id, rejected)
	family(`blocked(, "http.credential.rejected")open()`)
	r.ok(r.operate(lineage.Unblock, id))
	r.attempt(id, lost)
	family(`reconcile_required(, ".2")open()`)
	r.ok(second(r.resolve(id, lineage.Failed)))
	family(`failed(, "reconcile.failed")terminal()`)
	r.ok(r.operate(lineage.Retry, id))
	r.respond(id, 200, `{"id":1}`)
	r.add(ask("a", 2))
	family(`succeeded()conflict()terminal()`)
	r.replays()
}

func TestOnChange(t *testing.T) {
	for mode, want := range map[string][]string{
		"conflict": {"a1 queued!"}, "ignore": {"a1 queued"}, "send": {"a1 queued", "a2 queued", "a1 queued"},
	} {
		r := newRig(t, source{binding: `on_change = "` + mode + `"`})
		r.add(ask("a", 1), ask("a", 2), ask("a", 1), ask("a", 1))
		r.expect(want...)
		for n := range want {
			r.same(n+1 < len(want) && r.start(r.id(n+1)), false)
			r.respond(r.id(n), 200, `{"id":1}`)
		}
		r.replays()
	}
}

func TestRivalsAreAdmittedBlocked(t *testing.T) {
	r := newRig(t, source{rules: `rule intent.pay(o, c + 1) :- ask(o, c).`})
	r.add(ask("a", 1))
	r.expect("a1 blocked effect.conflict!")
	r.same(r.start(r.id(0)), false)
	r.replays()
}

func TestChangesThatWouldMoveAnIdentityAreRefused(t *testing.T) {
	r := newRig(t, source{})
	r.add(ask("a", 1))
	r.fails(r.load(source{top: `app_id = "other"`}.program()), "program.app_id.changed")
	for _, edit := range [][]string{everyColumn, {"cents", "amount"}, {"cents: int", "cents: float"}} {
		changed := source{edit: edit}.program()
		r.fails(r.load(changed), "program.intent.changed")
		r.same(changed.SameIdentities(r.Program()), false)
	}
}

func TestControlRules(t *testing.T) {
	r := newRig(t, source{binding: idempotent, rules: `
rule control.cancel(e) :- effect.of.pay(e, o, _), flag("cancel", o, 1).
rule control.resolve(e, "succeeded") :- effect.of.pay(e, o, _), flag("seen", o, 1).`})
	r.add(flag("cancel", "a", 1), ask("a", 1), ask("b", 1), ask("c", 1), flag("seen", "c", 1))
	r.begin(r.id(1))
	r.add(flag("cancel", "b", 1))
	r.expect("a1 failed cancelled", "b1 in_flight", "c1 queued")
	r.finish(r.id(1), lost)
	r.attempt(r.id(2), lost)
	r.expect("a1 failed cancelled", "b1 reconcile_required cancelled", "c1 succeeded")
	r.replays()
}
