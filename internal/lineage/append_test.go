package lineage_test

import (
	"math"
	"strings"
	"testing"

	"github.com/tarski/tarski/internal/lineage"
)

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
	r := newRig(t, source{edit: everyColumn})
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
	r.fails(second(r.try(ask("z", math.MaxInt64))), "rules.eval.overflow")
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
