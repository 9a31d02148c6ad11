package lineage_test

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tarski/tarski/internal/lineage"
)

const (
	onGo   = `rule intent.pay(o, c) :- ask(o, c), flag("go", _, 1).`
	capped = `rule intent.pay(o, c) :- ask(o, c), flag("go", _, 1), s = sum x : { effect.of.pay(e, p, x), p != o, not effect.failed(e, _, _) }, s + c <= 100.`
)

var goAhead = flag("go", "", 1)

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

func TestRepeatedIDs(t *testing.T) {
	r := newRig(t, source{})
	with := func(payload string) lineage.Observation {
		return lineage.Observation{Kind: "ask", ID: "x", Payload: []byte(payload)}
	}
	r.same(must(r.try(with(`{"order":"a","cents":1}`), with(`{ "cents":1, "order":"\u0061" }`))), "[{2 false false false} {2 true false false}]")
	r.restart()
	r.same(must(r.try(with(`{"order":"a","cents":1}`), lineage.Observation{Kind: "other", Payload: []byte("1")})), "[{2 true false false} {4 false true false}]")
	r.fails(second(r.try(ask("b", 1), with(`{"order":"a","cents":2}`))), "observation.id.conflict")
	r.fails(second(r.try(with(`{`))), "observation.invalid")
	r.fails(second(r.try(lineage.Observation{Kind: "effect.result", Payload: []byte("{}")})), "observation.kind.reserved")
	r.expect("a1 queued")
}

func TestLargeIntegersStayExact(t *testing.T) {
	r := newRig(t, source{edit: []string{`identity_keys = ["order"]`, ""}})
	r.add(ask("a", 9007199254740993), ask("a", 9007199254740992))
	r.expect("a9007199254740993 queued", "a9007199254740992 queued")
	r.respond(r.id(0), 200, `{"id":9007199254740993}`)
	r.same(strings.Contains(string(r.calls[r.id(0)].Request.Input), "/9007199254740993"), true)
	r.same(r.facts("paid"), `[("a", 9007199254740993)]`)
	r.replays()
}

func TestAnAppendThatMakesARuleErrIsRefusedWhole(t *testing.T) {
	r := newRig(t, source{pay: capped})
	r.add(goAhead, ask("z", math.MaxInt64))
	before := r.picture()
	// The sum overflows only once this is admitted.
	_, err := r.try(flag("other", "", 1), ask("a", 1))
	r.same(err.(*lineage.Refusal).Index, 1) //nolint:errorlint // Append returns it bare
	r.same(r.picture(), before)
	r.add(ask("z", 200), ask("a", 1))
	r.same(second(r.try(ask("z", math.MaxInt64))) != nil, true)
	r.expect("a1 queued")
	r.replays()
}

func TestBackpressureRefusesOnlyWhatAddsToTheQueue(t *testing.T) {
	r := newRig(t, source{})
	full := func(o lineage.Observation) error {
		return second(r.Append(lineage.Batch{Observations: []lineage.Observation{o}, Full: []string{"bank"}}, r.now))
	}
	r.fails(full(ask("a", 1)), lineage.CodeSaturated)
	r.same(r.Head(), 0)
	r.ok(full(goAhead))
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

func TestChangesThatWouldMoveAnIdentityAreRefused(t *testing.T) {
	r := newRig(t, source{})
	r.add(ask("a", 1))
	r.fails(r.load(source{top: `app_id = "other"`}.program()), "program.app_id.changed")
	for _, edit := range [][]string{{`identity_keys = ["order"]`, ""}, {"cents", "amount"}, {"cents: int", "cents: float"}} {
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

func TestTimersFireOnceWhateverTheClockDoes(t *testing.T) {
	const quarter = 90 * 24 * time.Hour
	r := newRig(t, source{tables: timerTable, rules: timerRules + `rule intent.remind(o, n) :- flag("remind", o, n).`})
	r.add(flag("remind", "a", quarter.Milliseconds()), flag("remind", "b", 1))
	r.ok(r.operate(lineage.Cancel, r.id(1)))
	r.same(r.Summary().Wake, epoch.Add(quarter).UnixMilli())
	r.Wake(epoch.Add(quarter - time.Millisecond))
	r.expect("a+7776000000 queued", "b+1 failed cancelled")
	for _, step := range []time.Duration{quarter, -quarter, 2 * quarter} {
		r.wait(step)
		r.restart()
		r.Wake(r.now)
	}
	r.same(r.kinds()[6:], "[timer.fired]")
	r.same(r.Summary().Wake, 0)
}

func TestADeadlinePassesByATickAndStaysPassed(t *testing.T) {
	r := newRig(t, source{pay: `rule intent.pay(o, 1) :- ask(o, t), passed(t).`})
	due := epoch.Add(time.Hour)
	r.add(ask("a", due.UnixMilli()))
	r.same(r.Summary().Wake, due.UnixMilli())
	r.Wake(due.Add(-time.Millisecond))
	r.Wake(due)
	r.add(ask("b", due.UnixMilli()))
	r.same(r.kinds(), "[runtime.activated ask runtime.tick effect.admitted ask effect.admitted]")
	r.replays()
}

func TestAnAuditFindsWhatTheRulesDidNotCallFor(t *testing.T) {
	r := newRig(t, source{})
	r.add(ask("a", 1), ask("a", 2))
	altered := r.records()
	altered[1].Payload = ask("a", 3).Payload
	r.fails(r.audit(altered), "replay.diverged")
	altered = r.records()
	altered[2].Admission.Request.Safety.Repeatable = true
	r.fails(r.audit(altered), "replay.diverged")
	r.fails(r.audit(r.records()[:2]), "replay.diverged")
	r.fails(r.audit(slices.Delete(r.records(), 3, 4)), "replay.diverged")
}
