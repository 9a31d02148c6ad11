package history_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tarski/tarski/internal/history"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/node"
)

func (s *shop) plans(p *history.Plan, want ...string) {
	s.Helper()
	var got []string
	for _, c := range p.Changes {
		got = append(got, strings.Join(strings.Fields(fmt.Sprint(c.Count, " ", c.Kind, " ", c.Relation, " ", c.State, " ", c.Code)), " "))
	}
	if !slices.Equal(got, want) || len(p.Refusals)+len(p.Unreadable) > 0 {
		s.Fatalf("%s\n%+v %+v", strings.Join(got, "\n"), p.Refusals, p.Unreadable)
	}
}

func TestANewRuleOverOldHistorySendsNothingUntilUnblocked(t *testing.T) {
	s := newShop(t)
	old := make([]lineage.Observation, 10_000)
	for i := range old {
		old[i] = asked(strconv.Itoa(i), 0)
	}
	must(s.Append(s.ctx, "main", "till", old))
	edit := []string{"cents > 0", "cents >= 0"}
	plan := s.plan(edit...)
	s.plans(plan, "10000 fact.gained intent.refund", "10000 intent.admitted intent.refund blocked program.backfill")

	s.deploy(edit...)
	s.work()
	blocked := s.effects(node.Selection{State: "blocked", Code: lineage.CodeBackfill})
	if len(blocked) != len(old) || s.sent.Load() != 0 || blocked[0].ID != plan.Changes[1].Samples[0].ID {
		t.Fatalf("%d blocked, %d sent", len(blocked), s.sent.Load())
	}
	s.shows(s.whyNot("intent.refund(0, 0)"), "blocked: program.backfill", "effects unblock "+blocked[0].ID)
	must(s.Operate(s.ctx, "", blocked[0].ID, lineage.Unblock, ada))
	if s.work(); s.sent.Load() != 1 {
		t.Fatal(s.sent.Load())
	}
	s.shows(s.why("paid(0)", 0), "effect.unblocked", ada.Reason)
	s.plans(s.plan(edit...))
	s.replaysClean()
}

func TestARenamedIntentIsNotSentAgainUntilUnblocked(t *testing.T) {
	s := newShop(t)
	s.ask("one", "a", 5)
	s.ask("two", "lost", 5)
	s.work()
	edit := []string{"intent.refund", "intent.repay", "of.refund", "of.repay"}
	s.plans(s.plan(edit...), "2 fact.gained intent.repay", "2 fact.lost intent.refund", "1 fact.lost paid",
		"2 intent.admitted intent.repay blocked program.backfill", "1 effect.orphaned intent.refund reconcile_required")
	s.deploy(edit...)
	if s.work(); s.sent.Load() != 2 || len(s.effects(node.Selection{State: "blocked"})) != 2 {
		t.Fatal(s.sent.Load(), s.effects(node.Selection{}))
	}
	must(s.OperateAll(s.ctx, node.Selection{Code: lineage.CodeBackfill}, lineage.Unblock, ada))
	if s.work(); s.sent.Load() != 4 {
		t.Fatal(s.sent.Load())
	}
	s.replaysClean()
}

func TestPlanShowsHoldsControlsAndConflicts(t *testing.T) {
	s := newShop(t)
	s.ask("main", "a", 5)
	s.ask("main", "big", 5)
	s.ask("main", "big", 2000)
	s.ask("main", "huge", 3000)
	s.plans(s.plan("> 1000", "> 4000"),
		"2 hold.ended invariant.violated", "1 intent.admitted intent.refund blocked program.backfill", "1 effect.released intent.refund queued")
	s.plans(s.plan("> 1000", "> 1"), "1 hold.begun invariant.violated", "1 intent.held intent.refund", "1 effect.held intent.refund queued")
	s.plans(s.plan("invariant", `rule control.cancel(e) :- effect.of.refund(e, "a", _).`+"\ninvariant"),
		"1 intent.held intent.refund", "1 effect.cancelled intent.refund failed cancelled")
	s.plans(s.plan("rule intent.refund(order, cents)", "rule intent.refund(order, cents + 1)"),
		"3 fact.gained intent.refund", "3 fact.lost intent.refund", "1 intent.held intent.refund",
		"1 effect.conflict intent.refund queued", "1 effect.orphaned intent.refund queued")
	s.plans(s.plan(`cents = "cents"`, `cents = "amount"`), "3 fact.lost asked", "3 fact.lost intent.refund",
		"1 hold.begun mapper.field.missing", "2 hold.ended invariant.violated",
		"1 effect.orphaned intent.refund queued", "1 effect.held intent.refund queued")
}

func TestPlanShowsWhatWouldBeRefused(t *testing.T) {
	s := newShop(t)
	s.ask("idle", "a", 0)
	s.ask("main", "a", 5)
	for code, edit := range map[string][]string{
		"program.app_id.changed": {`"shop"`, `"store"`},
		"program.intent.changed": {`identity_keys = ["order"]`, ""},
	} {
		for _, name := range []string{"", "main", "idle"} {
			p := must(s.Plan(s.ctx, s.files(edit...), name, 1))
			if len(p.Refusals) != 1 || p.Refusals[0].Code != code || p.Refusals[0].Hint == "" || len(p.Unreadable) > 0 {
				t.Errorf("%s in %q: %+v", code, name, p)
			}
		}
	}
}
