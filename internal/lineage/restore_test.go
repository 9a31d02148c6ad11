package lineage_test

import (
	"testing"
	"time"

	"github.com/tarski/tarski/internal/lineage"
)

// restoreAfter takes the log for a backup, and restores it so much later.
func (r *rig) restoreAfter(lost time.Duration, p *lineage.Program) lineage.Restore {
	restore := lineage.Restore{ID: r.now.String(), From: r.now.UnixMilli(), Through: r.now.UnixMilli()}
	r.wait(lost)
	r.ok(r.load(p))
	r.Heed(&restore, r.now)
	r.Resume(noneRunning, r.now)
	return restore
}

func (r *rig) endRestore(restore lineage.Restore) {
	restore.Ended = &lineage.Ending{Actor: "operator", At: r.now}
	r.Heed(&restore, r.now)
}

const (
	restoreParked  = " reconcile_required store.restored"
	restoreBlocked = " blocked store.restored"
)

func TestARestoreParksEveryOpenWriteThatIsUnsafeToRepeat(t *testing.T) {
	r := newRig(t, source{})
	r.add(ask("a", 1), ask("b", 2), ask("c", 3), ask("d", 4), ask("e", 5), ask("f", 6), ask("g", 7))
	r.attempt(r.id(1), notTaken)
	r.attempt(r.id(2), rejected)
	r.begin(r.id(3))
	r.attempt(r.id(4), lost)
	r.respond(r.id(5), 402, "")
	r.attempt(r.id(6), lost)
	r.ok(second(r.resolve(r.id(6), lineage.Again)))
	r.restoreAfter(time.Hour, r.Program())
	r.ok(r.operate(lineage.Retry, r.id(5)))
	r.finish(r.id(3), notTaken) // too late to say that nothing was sent
	r.expect("a1"+restoreParked, "b2"+restoreParked, "c3"+restoreParked, "d4"+restoreParked, "e5"+restoreParked, "f6"+restoreParked, "g7"+restoreParked)
	for _, e := range r.effects() {
		r.fails(r.operate(lineage.Cancel, e.ID), "effect.state.conflict")
		r.fails(r.operate(lineage.Unblock, e.ID), "effect.state.conflict")
		r.same(r.start(e.ID), false)
	}
	r.same(r.effects()[0].AttemptID, r.id(0)+".0")
	r.ok(second(r.resolve(r.id(0), lineage.Again)))
	r.respond(r.id(0), 409, "")
	r.same(r.effects()[0].State, "reconcile_required")
	r.replays()
}

func TestAKeysWindowCountsFromTheBackup(t *testing.T) {
	for lost, want := range map[time.Duration]string{time.Hour: "a1 queued", 24 * time.Hour: "a1" + restoreParked} {
		r := newRig(t, source{request: keyed})
		r.add(ask("a", 1))
		restore := r.restoreAfter(lost, r.Program())
		r.expect(want)
		r.add(ask("b", 2))
		r.wait(23 * time.Hour)
		r.same(r.start(r.id(0)), false)
		r.endRestore(restore)
		r.same(r.effects()[0].State+", "+r.effects()[1].State, "reconcile_required, blocked")
		r.replays()
	}
}

func TestEndingARestoreReleasesOnlyWhatIsSafe(t *testing.T) {
	for binding, want := range map[string]string{"": "a1" + restoreBlocked, idempotent: "a1 queued"} {
		r := newRig(t, source{binding: binding})
		restore := r.restoreAfter(time.Hour, r.Program())
		r.add(ask("a", 1), ask("b", 2))
		r.expect("a1"+restoreBlocked, "b2"+restoreBlocked)
		r.fails(r.operate(lineage.Unblock, r.id(0)), "restore.pending")
		r.ok(r.operate(lineage.Cancel, r.id(1)))
		r.endRestore(restore)
		r.add(ask("c", 3))
		r.expect(want, "b2 reconcile_required cancelled", "c3 queued")
		_ = r.operate(lineage.Unblock, r.id(0))
		r.same(r.start(r.id(0)), true)
		r.replays()
	}
}

func TestRulesCannotFailWhatARestoreMayHaveLost(t *testing.T) {
	r := newRig(t, source{})
	r.add(ask("a", 1), ask("b", 2), ask("c", 3))
	// They arrive with the restore, and so are derived before any effect is in doubt.
	restore := r.restoreAfter(time.Hour, source{rules: `
		rule control.cancel(e) :- effect.of.pay(e, _, 1).
		rule control.resolve(e, "failed") :- effect.of.pay(e, "b", _).
		rule control.resolve(e, "succeeded") :- effect.of.pay(e, "c", _).`}.program())
	r.add(ask("d", 1))
	r.endRestore(restore)
	r.expect("a1"+restoreParked, "b2"+restoreParked, "c3 succeeded", "d1 reconcile_required cancelled")
	r.replays()
}

func TestDoubtFollowsCauseUntilAnOperatorFindsThatNothingWentOut(t *testing.T) {
	r := newRig(t, source{rules: `rule intent.pay(concat(o, "+"), c) :- effect.of.pay(e, o, c), effect.succeeded(e, _).`})
	r.add(ask("a", 1))
	r.endRestore(r.restoreAfter(time.Hour, r.Program()))
	r.ok(second(r.resolve(r.id(0), lineage.Succeeded)))
	r.expect("a1 succeeded", "a+1"+restoreBlocked)
	r.ok(r.operate(lineage.Unblock, r.id(1)))
	r.respond(r.id(1), 200, `{"id":1}`)
	r.expect("a1 succeeded", "a+1 succeeded", "a++1 queued")
	r.replays()
}

func TestOnlyATimerThatWasDueInTheLostTimeCastsDoubt(t *testing.T) {
	r := newRig(t, source{tables: timerTable, rules: timerRules + `rule intent.remind(o, c) :- ask(o, c).`,
		pay: `rule intent.pay(o, 0) :- effect.of.remind(e, o, _), effect.succeeded(e, _).`})
	r.add(ask("a", 1000), ask("b", 9000))
	r.endRestore(r.restoreAfter(5*time.Second, r.Program()))
	r.wait(time.Minute)
	r.Wake(r.now)
	r.expect("a+1000 succeeded", "b+9000 succeeded", "a0"+restoreBlocked, "b0 queued")
	r.replays()
}

func TestASecondRestoreKeepsTheDoubtOfTheFirst(t *testing.T) {
	r := newRig(t, source{request: keyed, rules: `rule intent.pay(concat(o, "+"), c) :- effect.of.pay(e, o, c), effect.succeeded(e, _).`})
	r.add(ask("a", 1))
	r.endRestore(r.restoreAfter(30*time.Hour, r.Program()))
	again := r.restoreAfter(time.Minute, r.Program())
	r.ok(second(r.resolve(r.id(0), lineage.Succeeded)))
	r.endRestore(again)
	r.expect("a1 succeeded", "a+1"+restoreBlocked)
	r.replays()
}

func TestWhatAClearedEffectsFailureLetsThroughIsInDoubt(t *testing.T) {
	r := newRig(t, source{rules: `rule intent.pay("next", c) :- effect.of.pay(e, "a", c), effect.failed(e, _, _).`})
	r.add(ask("a", 1))
	r.endRestore(r.restoreAfter(time.Hour, r.Program()))
	r.ok(second(r.resolve(r.id(0), lineage.Again)))
	r.respond(r.id(0), 400, `{}`)
	r.ok(second(r.resolve(r.id(0), lineage.Failed)))
	r.expect("a1 failed reconcile.failed", "next1"+restoreBlocked)
	r.replays()
}

func TestWhatWasHeldAtTheEndOfARestoreIsInDoubtWhenItIsReleased(t *testing.T) {
	r := newRig(t, source{rules: frozen})
	r.add(flag("freeze", "a", 1), ask("a", 1))
	r.endRestore(r.restoreAfter(time.Hour, r.Program()))
	r.restart()
	r.add(flag("freeze", "b", 1), ask("b", 2), flag("freeze", "b", 0))
	r.waive(0)
	r.expect("b2 queued", "a1"+restoreBlocked)
	r.replays()
}

func TestADeadlineCountedFromARedeliveryIsInDoubtIfItFitsInTheLostTime(t *testing.T) {
	const minute = 60_000
	r := newRig(t, source{pay: `rule intent.pay(o, 1) :- ask(o, wait), asked(o, at), passed(at + wait).`,
		rules: "relation asked(order: text, at: int)", tables: `
[[mappers]]
kind = "ask"
relation = "asked"
columns = { order = "order", at = "$time" }`})
	restore := r.restoreAfter(time.Hour, r.Program())
	r.add(ask("soon", 30*minute), ask("late", 90*minute))
	r.endRestore(restore)
	r.expect()
	r.add(ask("new", 40*minute))
	r.restart()
	for range 3 {
		r.wait(30 * time.Minute)
		r.Wake(r.now)
	}
	r.expect("soon1"+restoreBlocked, "new1 queued", "late1 queued")
	r.replays()
}

func TestADeadlineOfTheBackupsOwnAfterTheRestoreIsNotInDoubt(t *testing.T) {
	r := newRig(t, source{pay: `rule intent.pay(o, 1) :- ask(o, at), passed(at).`})
	r.add(ask("a", r.now.Add(90*time.Minute).UnixMilli()))
	r.endRestore(r.restoreAfter(time.Hour, r.Program()))
	r.wait(time.Hour)
	r.Wake(r.now)
	r.expect("a1 queued")
	r.replays()
}
