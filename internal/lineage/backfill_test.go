package lineage_test

import (
	"testing"
	"time"

	"github.com/tarski/tarski/internal/lineage"
)

const underACap = `rule intent.pay(o, c) :- ask(o, c), s = sum x : { effect.of.pay(e, p, x), p != o, not effect.failed(e, _, _) }, s + c <= 10.`

func TestARenameUnderACapPaysNothingTwice(t *testing.T) {
	r := newRig(t, source{pay: underACap})
	r.add(ask("a", 6), ask("b", 6))
	r.respond(r.id(0), 402, "")
	r.respond(r.id(1), 200, `{"id":1}`)
	renamed := source{pay: underACap, edit: []string{"intent.pay", "intent.repay", "of.pay", "of.repay"}}
	r.deploy(renamed.program())
	renamed.rules = "-- a later program"
	r.deploy(renamed.program())
	r.ok(r.operate(lineage.Cancel, r.id(2)))
	r.add(ask("c", 1))
	r.expect("a6 failed http.status.402", "b6 succeeded", "a6 failed cancelled", "b6 blocked program.backfill", "c1 queued")
	r.replays()
}

func TestANewRollingCapSendsNoneOfOldHistory(t *testing.T) {
	r := newRig(t, source{pay: onGo})
	r.add(ask("a", 6), ask("b", 6), ask("c", 6))
	r.deploy(source{pay: `rule intent.pay(o, c) :- ask(o, c),
		s = sum x : { effect.of.pay(e, p, x), p != o, effect.admitted(e, _, at), not passed(at + 1000) }, s + c <= 10.`}.program())
	for range 2 {
		r.wait(time.Second)
		r.restart()
	}
	r.expect("a6 blocked program.backfill", "b6 blocked program.backfill", "c6 blocked program.backfill")
	r.replays()
}

func TestWhatALateBackfillAdmissionDerivesIsBackfillToo(t *testing.T) {
	r := newRig(t, source{pay: onGo})
	r.add(ask("a", 1), flag("freeze", "a", 1), flag("remind", "x", 5), flag("remind", "y", 5))
	r.deploy(source{tables: timerTable, rules: frozen + timerRules + `rule intent.remind(o, n) :- effect.of.pay(_, _, _), flag("remind", o, n),
		count : { effect.of.remind(e, _, _), effect.open(e, _) } == 0.`}.program())
	r.add(flag("freeze", "a", 0))
	r.ok(r.operate(lineage.Cancel, r.id(1)))
	r.expect("a1 blocked program.backfill", "x+5 failed cancelled", "y+5 blocked program.backfill")
	r.replays()
}

func TestAChainThatAnActivationStartsIsHeld(t *testing.T) {
	r := newRig(t, source{edit: everyColumn, pay: onGo})
	r.add(ask("a", 1))
	r.deploy(source{edit: everyColumn, rules: `rule intent.pay(o, c + 1) :- effect.of.pay(_, o, c).`}.program())
	r.same(r.holds(), "[admission.runaway]")
	r.replays()
}

func TestANewRuleOverOldHistoryIsBlocked(t *testing.T) {
	r := newRig(t, source{pay: onGo})
	r.add(ask("a", 1))
	r.deploy(source{}.program())
	r.add(ask("b", 1))
	r.expect("a1 blocked program.backfill", "b1 queued")
	r.same(r.effects()[0].CausedBy, 3)
	r.ok(r.operate(lineage.Unblock, r.id(0)))
	r.respond(r.id(0), 200, `{"id":1}`)
	r.deploy(source{edit: []string{"intent.pay", "intent.send"}}.program())
	r.expect("a1 succeeded", "b1 queued", "a1 blocked program.backfill", "b1 blocked program.backfill")
	r.replays()
}

func TestBackfillOutlastsAHoldAndARestart(t *testing.T) {
	r := newRig(t, source{pay: onGo})
	r.add(ask("a", 1), flag("freeze", "a", 1))
	r.deploy(source{tables: timerTable, rules: frozen + timerRules + `rule intent.remind(o, 1) :- effect.of.pay(_, o, _).`}.program())
	r.expect()
	r.restart()
	r.add(flag("freeze", "a", 0))
	r.expect("a1 blocked program.backfill", "a+1 blocked program.backfill")
	r.replays()
}
