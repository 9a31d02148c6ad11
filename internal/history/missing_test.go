package history_test

import (
	"strings"
	"testing"

	"github.com/tarski/tarski/internal/node"
)

var capped = []string{"cents > 0.", "others = sum c : { effect.of.refund(_, o, c), o != order }, others + cents <= 10."}

// adding returns the edits that add rules and tables to the shop.
func adding(rules, tables string) []string {
	return []string{"relation paid(order: text)\n", "relation paid(order: text)\n" + rules + "\n", "[capabilities]\n", tables + "\n[capabilities]\n"}
}

func TestWhyNotSaysWhatBecameOfAMissingInput(t *testing.T) {
	s := newShop(t, adding("relation issued(order: text)", `[[mappers]]
kind = "effect.result"
relation = "issued"
columns = { order = "identity.order" }`)...)
	s.ask("main", "a", 0)
	s.ask("main", "a", -1)
	s.ask("main", "lost", 5)
	s.work()
	id := s.effects(node.Selection{})[0].ID
	s.shows(s.whyNot("intent.refund(a, 0)"), `asked("a", 0) was stored, and asked at head 3 replaced`)
	s.shows(s.whyNot("asked(a, 7)"), "nothing stored such a row")
	s.shows(s.whyNot("paid(lost)"), id, "is reconcile_required: http.status.502")
	s.shows(s.whyNot("paid(a)"), "no such intent.refund has been admitted")
	s.shows(s.why("issued(lost)", 0), "no receipt gave such a row: "+id, "reconcile_required")
	if text := s.whyNot("issued(a)"); strings.Contains(text, id) {
		t.Error(text)
	}
}

func TestWhyNotAndPlanShowWhatACapHoldsBack(t *testing.T) {
	s := newShop(t, "cents > 0.", "cents > 9.")
	s.ask("main", "a", 6)
	s.ask("main", "b", 6)
	s.plans(s.plan(capped...), "1 fact.gained intent.refund", "1 intent.admitted intent.refund blocked program.backfill", "1 intent.displaced intent.refund")
	s.deploy(capped...)
	s.work()
	s.shows(s.whyNot("intent.refund(b, _)"), "given others = 6, the sum of 1 match\n      effect.of.refund(", `"a", 6)`)
	s.replaysClean()
}

func TestWhyProvesTheControlThatSettledAnEffect(t *testing.T) {
	s := newShop(t, adding(`rule control.resolve(e, "succeeded") :- effect.of.refund(e, _, _), effect.reconcile_required(e, _, _), asked("seen", 0).
rule control.cancel(e) :- effect.of.refund(e, "dropped", _).`, "")...)
	s.ask("main", "lost", 5)
	s.ask("main", "dropped", 5)
	s.work()
	s.ask("main", "seen", 0)
	effects := s.effects(node.Selection{})
	s.shows(s.why(effects[0].ID, 0), "the rules acted at head", "control.resolve(", `asked("seen", 0)  -- asked at head`)
	s.shows(s.why("paid(lost)", 0), "control.resolve(", `asked("seen", 0)`)
	s.shows(s.why(effects[1].ID, 0), `control.cancel("`+effects[1].ID)
}

func TestAHoldIsProvedAsItIsListed(t *testing.T) {
	s := newShop(t)
	s.ask("main", "big", 2000)
	s.ask("other", "huge", 3000)
	holds := must(s.Holds(s.ctx, "")).Holds
	s.shows(s.why(holds[0].Detail, 0), `asked("big", 2000)`, "2000 > 1000")
	s.shows(s.why(holds[1].ID, 0), "lineage other", "invariant.violated", "3000 > 1000")
	_, err := s.Why(s.ctx, "", holds[1].ID+"x", 0)
	s.refused(err, "hold.not_found")
	s.deploy(`cents = "cents"`, `cents = "amount"`)
	s.shows(s.why(must(s.Holds(s.ctx, "main")).Holds[0].ID, 0), "mapper.field.missing", "cannot map a stored observation")
}
