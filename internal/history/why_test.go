package history_test

import (
	"strings"
	"testing"

	"github.com/tarski/tarski/internal/journal/sqlite"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/node"
)

func (s *shop) why(subject string, at uint64) string {
	return must(s.Why(s.ctx, "", subject, at)).String()
}

func (s *shop) whyNot(fact string) string { return must(s.WhyNot(s.ctx, "", fact, 0)).String() }

func TestAFactIsProvedDownToItsObservation(t *testing.T) {
	s := newShop(t)
	first := s.ask("main", "a", 5)
	s.ask("main", "a", 6)
	again := must(s.Append(s.ctx, "main", "till", []lineage.Observation{{Kind: "asked", Payload: asked("a", 5).Payload}}))[0].Head
	for at, want := range map[uint64]uint64{0: again, first: first} {
		e := must(s.Why(s.ctx, "main", `intent.refund("a", 5)`, at))
		if evidence := e.Proofs[0].Evidence; len(evidence) != 1 || evidence[0].Head != want || evidence[0].Actor != "till" {
			t.Errorf("at %d: %+v", at, evidence)
		}
	}
	s.shows(s.why(`intent.refund(a, _)`, first), "rule at ontology/", ":4:", "asked at head 2", `by "till"`, "5 > 0")
	s.shows(s.why(`intent.refund(b, _)`, 0), "does not hold", `asked("b", _)`)
	for order := range strings.FieldsSeq("b c d e f g") {
		s.ask("main", order, 1)
	}
	if e := must(s.Why(s.ctx, "main", "asked", 0)); e.Matches != 7 || len(e.Proofs) != 5 {
		t.Error(e)
	}
	_, err := s.Why(s.ctx, "main", "asked", 99)
	s.refused(err, "lineage.head.unknown")
}

func TestAnEffectIsExplainedAsOfItsAdmission(t *testing.T) {
	s := newShop(t)
	s.ask("acme:1", "lost", 5)
	s.work()
	s.ask("acme:1", "lost", 0)
	parked := s.effects(node.Selection{})[0]
	must(s.Resolve(s.ctx, "", parked.AttemptID, lineage.Resolution{Operator: ada, Outcome: lineage.Succeeded}))
	s.deploy("cents > 0", "cents > 70")
	s.ask("acme:1", "other", 1)

	s.shows(s.why(parked.AttemptID, 0), "admitted at head 3 of lineage acme:1", `asked("lost", 5)`, "5 > 0",
		"reconcile_required: http.status.502", `effect.resolved at head`, `by "ops", because "checked by phone"`)
	paid := must(s.Why(s.ctx, "acme:1", `paid("lost")`, 0))
	if len(paid.Operators) != 1 || paid.Operators[0].Reason != ada.Reason {
		t.Error(paid)
	}
	_, err := s.Why(s.ctx, "", parked.ID+"x", 0)
	s.refused(err, "effect.not_found")
}

func TestHoldsAndTheirWaiversAreShown(t *testing.T) {
	s := newShop(t)
	s.ask("main", "big", 2000)
	s.ask("main", "huge", 3000)
	s.shows(s.whyNot(`intent.refund(big, _)`), "derived and not admitted", `held by invariant.violated: small("big")`)
	for _, hold := range must(s.Holds(s.ctx, "")).Holds {
		must(s.Waive(s.ctx, "", hold.ID, hold.Token, lineage.Operator{Actor: "ops", Reason: "for " + hold.Detail + "\x1b[2J"}))
	}
	s.shows(s.whyNot(`intent.refund(big, _)`), "which is queued", "work queue")
	text := s.why(s.effects(node.Selection{})[1].ID, 0)
	if s.shows(text, "runtime.waived", `small("huge")`); strings.Contains(text, "big") || strings.Contains(text, "\x1b") {
		t.Error(text)
	}
	s.work()
	s.shows(s.why("paid(big)", 0), "runtime.waived", `small("big")`)
	s.ask("main", "big", 7)
	s.shows(s.whyNot(`intent.refund(big, 7)`), `its identity was admitted with {"order":"big","cents":2000}`)
	s.replaysClean()
}

func TestLookingWritesNothing(t *testing.T) {
	s := newShop(t)
	s.ask("main", "a", 0)
	s.ask("main", "b", 1)
	s.deploy("cents > 0", "cents >= 0")
	before := s.contents()
	s.shows(s.why(`intent.refund("a", 0)`, 0), "0 >= 0", "not admitted yet")
	s.why(s.effects(node.Selection{})[0].ID, 0)
	s.whyNot("paid(a)")
	s.replaysClean()
	s.plan("cents > 0", "cents < 9")
	s.export("main")
	must(s.Lineages(s.ctx, "", "", 0))
	if after := s.contents(); after != before {
		t.Errorf("%s\nbecame\n%s", before, after)
	}
}

func TestTheLoadedLineageExplainsAsItsLogDoesAndReadsOnlyWhatItCites(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.ask("main", "lost", 5)
	s.ask("main", "kept", 6)
	s.work()
	s.lengthen(0)
	must(s.Resolve(s.ctx, "", s.effects(node.Selection{})[0].AttemptID, lineage.Resolution{Operator: ada, Outcome: lineage.Succeeded}))
	_, err := s.Append(s.ctx, "main", "till", []lineage.Observation{asked("kept", 7), {Kind: "asked", Payload: []byte(`{}`)}})
	s.refused(err, "mapper.field.missing")
	for range 20 {
		must(s.Append(s.ctx, "main", "till", []lineage.Observation{{Kind: "noise", Payload: []byte(`{}`)}}))
	}
	facts := []string{`asked("kept", _)`, `asked("order-7", _)`, `asked("order-7", 1)`, `paid("lost")`, `intent.refund("kept", _)`, `effect.terminal`}
	var want []string
	for _, fact := range facts {
		want = append(want, s.why(fact, s.tip().Tip.Head))
	}
	agree := func() {
		for i, fact := range facts {
			if got := s.why(fact, 0); got != want[i] {
				t.Errorf("%s:\n%s\nand from the log:\n%s", fact, got, want[i])
			}
		}
	}
	agree()
	s.shows(want[3], ada.Reason)
	s.check(s.Close())
	store := &counted{Store: must(sqlite.Open(s.ctx, s.path, sqlite.Options{}))}
	s.store, s.Node = store, must(node.Open(s.ctx, node.Config{App: s.App(), Store: store}))
	if s.why(facts[0], 0); store.frames != 1 {
		t.Errorf("%d frames were read for one cited record", store.frames)
	}
	agree()
}
