package lineage_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/lineage"
)

const parked = "reconcile_required "

var read = source{edit: []string{"POST", "GET"}}

func TestTheOutcomeTable(t *testing.T) {
	const good = `{"id":1}`
	sources := []source{read, {binding: idempotent}, {request: keyed}, {}, {binding: "idempotent = false", request: keyed}}
	for _, c := range []struct {
		status     int
		body, code string
		// want has the first letter of the state under each source.
		want string
	}{
		{200, good, "", "sssss"},
		{200, "<html>Log in</html>", "mapper.field.type", "frrrr"},
		{402, good, "http.status.402", "fffff"},
		{303, good, "http.status.303", "fqqrr"},
		{409, good, "http.status.409", "ffqfr"},
		{408, good, "http.status.408", "qqqrr"},
		{429, good, "http.status.429", "qqqrr"},
		{500, good, "http.status.500", "qqqrr"},
	} {
		for i, s := range sources {
			r, id := oneEffect(t, s)
			r.respond(id, c.status, c.body)
			e := r.effects()[0]
			r.same([]any{c.status, i, e.State[:1], e.Code}, []any{c.status, i, c.want[i : i+1], c.code})
			r.same(r.kinds()[4], "effect.result")
			r.same(len(r.facts("paid")) == 1, e.State == "succeeded")
			r.replays()
		}
	}
}

func TestExhaustion(t *testing.T) {
	const twice = "retry = { max_attempts = 2 }\n"
	deferred := effect.Result{Outcome: effect.Unknown, Deferred: true}
	refused := effect.Result{Outcome: effect.Refused, Code: "no"}
	for _, c := range []struct {
		binding       string
		first, second effect.Result
		want          string
	}{
		{twice, notTaken, notTaken, "failed retry.exhausted"},
		{`retry = { max_attempts = 2, on_exhausted = "reconcile" }`, notTaken, notTaken, parked + "retry.exhausted"},
		{`retry = { max_elapsed = "2s" }`, notTaken, notTaken, "failed retry.exhausted"},
		{twice + idempotent, deferred, deferred, "failed retry.exhausted"},
		{twice + idempotent, lost, notTaken, parked + "retry.exhausted"},
		{twice + idempotent, lost, refused, parked + "no"},
	} {
		r, id := oneEffect(t, source{binding: c.binding})
		r.attempt(id, c.first)
		r.attempt(id, c.second)
		r.same(r.kinds()[6], "effect.ended")
		r.expect("a1 " + c.want)
	}
}

func TestACrashIsUnknownAndUsesAnAttempt(t *testing.T) {
	r, id := oneEffect(t, source{binding: idempotent + "retry = { max_attempts = 2 }"})
	r.begin(id)
	r.same(must(r.Effect(id, noneRunning)).Code, lineage.CodeInterrupted)
	r.restart()
	r.begin(id)
	r.restart()
	r.expect("a1 " + parked + "retry.exhausted")
}

func TestRetryAfterIsNeverCutShort(t *testing.T) {
	for header, wait := range map[string]time.Duration{
		"7200": 2 * time.Hour, epoch.Add(time.Minute).Format(http.TimeFormat): time.Minute, "soon": time.Second,
	} {
		r, id := oneEffect(t, read)
		r.respond(id, 429, "", header)
		r.restart()
		r.wait(wait - time.Millisecond)
		r.same(r.start(id), false)
		r.wait(wait/4 + 2*time.Millisecond)
		r.same(r.start(id), true)
	}
	for code, s := range map[string]source{
		lineage.CodeExhausted: {binding: idempotent + `retry = { max_elapsed = "1h" }`}, lineage.CodeKeyExpired: {request: keyed},
	} {
		r, id := oneEffect(t, s)
		r.respond(id, 503, "", "172800")
		r.expect("a1 " + parked + code)
		r.ok(second(r.resolve(id, lineage.Again)))
		r.wait(47 * time.Hour)
		r.same(r.start(id), false)
	}
}

func TestAKeyedWriteParksWhenItsWindowEnds(t *testing.T) {
	r, id := oneEffect(t, source{request: keyed})
	r.attempt(id, lost)
	r.wait(24 * time.Hour)
	r.same(r.start(id), false)
	r.expect("a1 " + parked + lineage.CodeKeyExpired)
	r.same(strings.Contains(must(r.resolve(id, lineage.Again)).Notice, "expired"), true)
	r.attempt(id, lost)
	r.expect("a1 " + parked + lost.Code)
	r.same(r.effects()[0].Attempts, 2)
}

func TestAMissingCredentialUsesNoAttempt(t *testing.T) {
	r, id := oneEffect(t, source{})
	r.Start(id, 1, func(_, _, _ string) effect.Gate { return effect.Gate{Code: "http.credential.unresolved"} }, r.now)
	r.restart()
	r.expect("a1 blocked http.credential.unresolved")
	first := *r.Work(id).Gate
	r.Ungate(id, first, r.now)
	r.attempt(id, rejected)
	r.Ungate(id, first, r.now)
	r.expect("a1 blocked http.credential.rejected")
	r.same([]any{r.effects()[0].Attempts, r.Work(id).Gate.Stamp}, "[1 old]")
}

func TestAResolutionsResultIsMappedAsTheResponse(t *testing.T) {
	r, id := oneEffect(t, source{})
	r.attempt(id, lost)
	resolve := func(attempt, result string) error {
		return second(r.Resolve(id+attempt, lineage.Resolution{Operator: operator, Outcome: lineage.Succeeded, Result: []byte(result)}, r.now))
	}
	r.fails(resolve(".2", `{"id":7}`), "reconcile.attempt.stale")
	r.fails(resolve(".1", `{}`), "mapper.field.missing")
	r.ok(resolve(".1", "{\n\"id\": 7}"))
	r.fails(resolve(".1", `{"id":7}`), "effect.state.conflict")
	r.same(r.facts("paid"), `[("a", 7)]`)
	r.replays()
}

func TestAManifestEditLeavesAdmittedEffectsAsTheyWere(t *testing.T) {
	r, id := oneEffect(t, source{binding: "retry = { max_attempts = 1 }"})
	r.deploy(source{binding: idempotent, tables: "[work_queues.bank]\nconcurrency = 1", edit: []string{"/pay/", "/v2/"}}.program())
	r.add(ask("b", 1))
	old, fresh := r.effects()[0], r.effects()[1]
	r.same(old.PolicyDigest == fresh.PolicyDigest || old.QueueDigest == fresh.QueueDigest, false)
	r.same([]int{r.Work(id).Policy.Concurrency, r.Work(fresh.ID).Policy.Concurrency}, "[64 1]")
	r.attempt(id, notTaken)
	r.expect("a1 failed retry.exhausted", "b1 queued")
	r.ok(r.operate(lineage.Retry, id))
	r.attempt(id, lost)
	r.same(strings.Contains(string(r.calls[id].Request.Input), "/pay/"), true)
	r.same(r.effects()[0].State, "reconcile_required")
}

func TestAForkKeepsItsIDsAndNeverDispatches(t *testing.T) {
	r, id := oneEffect(t, source{})
	fork := namedRig(t, r.Program(), "copy")
	records := r.records()
	records[0].Origin = "main"
	for _, rec := range records {
		rec.Encode(&fork.log)
	}
	fork.restart()
	fork.add(ask("a", 1))
	fork.expect("a1 queued")
	r.same([]any{fork.id(0), fork.start(id), fork.Changed(nil), fork.Summary().Open}, []any{id, false, "[]", 0})
}
