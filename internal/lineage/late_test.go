package lineage_test

import (
	"testing"

	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/lineage"
)

func TestLateAnswers(t *testing.T) {
	settle := func(verdict lineage.Verdict) func(*rig, string) {
		return func(r *rig, id string) { r.ok(second(r.resolve(id, verdict))) }
	}
	nothing := func(*rig, string) {}
	for _, c := range []struct {
		meanwhile func(*rig, string)
		status    int
		want      string
	}{
		{nothing, 200, "succeeded"},
		{nothing, 402, "failed http.status.402"},
		{nothing, 500, parked + lineage.CodeLeaseLost},
		{settle(lineage.Failed), 200, "failed reconcile.failed!"},
		{settle(lineage.Failed), 402, "failed reconcile.failed"},
		{settle(lineage.Succeeded), 402, "succeeded!"},
		{settle(lineage.Again), 200, "succeeded"},
		{func(r *rig, id string) { settle(lineage.Again)(r, id); r.respond(id, 200, `{"id":2}`) }, 200, "succeeded!"},
	} {
		r, id := oneEffect(t, source{})
		r.begin(id)
		r.Abandon(id, r.now)
		c.meanwhile(r, id)
		head := r.Head()
		r.Finish(id, 1, r.answer(id, c.status, `{"id":1}`), r.now)
		r.Finish(id, 1, r.answer(id, c.status, `{"id":1}`), r.now)
		r.same(r.kinds()[head:], "[effect.result]")
		r.expect("a1 " + c.want)
	}
}

func TestALateRefusalSettlesOnlyItsOwnAttempt(t *testing.T) {
	r, id := oneEffect(t, source{})
	r.begin(id)
	r.Abandon(id, r.now)
	r.ok(second(r.resolve(id, lineage.Failed)))
	r.ok(r.operate(lineage.Retry, id))
	r.attempt(id, lost)
	r.Finish(id, 1, r.answer(id, 402, ""), r.now)
	r.fails(r.operate(lineage.Cancel, id), "effect.state.conflict")
}

func TestAfterATakeOverAnAttemptThatWasNeverSentIsMadeAgain(t *testing.T) {
	unsent := effect.Result{Outcome: effect.NotTaken, Code: "store.unavailable"}
	r, id := oneEffect(t, source{})
	r.begin(id)
	r.TakeOver(noneRunning, r.now)
	r.expect("a1 " + parked + lineage.CodeLeaseLost)
	r.Finish(id, 1, unsent, r.now)
	r.expect("a1 queued")

	// That says nothing of an earlier attempt, which may have written.
	r.attempt(id, lost)
	r.ok(second(r.resolve(id, lineage.Again)))
	r.begin(id)
	r.TakeOver(noneRunning, r.now)
	r.Finish(id, 3, unsent, r.now)
	r.expect("a1 " + parked + lineage.CodeLeaseLost)
}

func TestALateRejectionDoesNotUndoACancel(t *testing.T) {
	r, id := oneEffect(t, source{binding: idempotent})
	r.begin(id)
	r.Abandon(id, r.now)
	r.ok(r.operate(lineage.Cancel, id))
	r.expect("a1 " + parked + "cancelled")
	r.finish(id, rejected)
	r.expect("a1 failed cancelled")
}
