package engine_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tarski/tarski/internal/heaptest"
	"github.com/tarski/tarski/internal/rules/engine"
)

func (s *subject) expectRunaway(t *testing.T) {
	t.Helper()
	s.expect(t, "n", "")
	if faults := s.db.Faults(); len(faults) != 1 || faults[0].Err.Code != "rules.eval.runaway" || faults[0].Err.Pos.Line != 2 {
		t.Fatalf("faults are %v, want one runaway on line 2", faults)
	}
}

func TestRunawayRecursionIsAFaultUntilItsCauseGoes(t *testing.T) {
	t.Parallel()
	for limit, rules := range map[string]string{
		"matches": `rule n(x + y) :- n(x), n(y), x > 0, y > 0.`,
		"pairs":   `rule n(x + 1) :- n(x), n(x - 1).`,
		"errors":  `rule n(x + 1) :- n(x), x > 0. rule n(x) :- n(x), x > 0, x / (x - x) > 0.`,
		"text":    `rule s(concat(x, "a")) :- s(x). rule s("a") :- n(1). rule n(1) :- s(_).`,
	} {
		t.Run(limit, func(t *testing.T) {
			t.Parallel()
			s := unwatched(t, "relation start(x: int) relation n(x: int) relation s(x: text) rule n(x) :- start(x).\n"+rules)
			s.insert("start", 0)
			s.expect(t, "n", "(0)")
			s.insert("start", 1)
			s.expectRunaway(t)
			s.insert("start", 2)
			s.expectRunaway(t)
			s.delete("start", 1)
			s.delete("start", 2)
			s.expect(t, "n", "(0)")
			s.expectFaults(t)
		})
	}
}

func TestTheLimitOnRowsIsOnTheResultAndNotOnTheWayThere(t *testing.T) {
	t.Parallel()
	s := unwatched(t, `relation start(x: int) relation end(x: int) relation n(x: int) rule n(x) :- start(x).
		rule n(x + 1) :- n(x), x > 0, not end(x).`)
	s.insert("start", 1)
	s.insert("end", engine.MaxRecursiveRows)
	if s.expectFaults(t); s.db.Len(s.program.Relation("n")) != engine.MaxRecursiveRows {
		t.Fatalf("there are %d rows", s.db.Len(s.program.Relation("n")))
	}
	s.insert("end", engine.MaxRecursiveRows-1)
	s.insert("start", 0)
	s.expectFaults(t)
	s.insert("start", -1)
	s.expectRunaway(t)
}

func TestASmallLineageIsSmall(t *testing.T) {
	const lineages = 500
	s := unwatched(t, refunds)
	each := heaptest.Growth(func() (dbs []*engine.DB) {
		for range lineages {
			s.db = s.plan.New()
			for n := range 5 {
				order := fmt.Sprint("order-", n)
				s.insert("requested", order, "customer-1", 100)
				s.insert("admitted", fmt.Sprintf("%032d", n), order, "customer-1", 100)
				s.insert("issued", order, fmt.Sprint("refund-", n))
				s.db.Settle()
			}
			dbs = append(dbs, s.db)
		}
		return dbs
	}) / lineages
	if t.Logf("five refunds take %d bytes", each); each > 6<<10 {
		t.Error("that is over 6 KiB")
	}
}

func TestReplacingRowsForEverTakesNoMoreMemory(t *testing.T) {
	s := unwatched(t, `relation state(key: int, v: text, at: int) relation seen(v: text) relation all(last: text, each: text)
		rule seen(upper(v)) :- state(_, v, at), contains(concat(v, "!"), "!"), not passed(at + 5).
		rule seen(lower(v)) :- seen(v).
		rule all(a, b) :- a = max x : { seen(x) }, b = list y : { state(_, y, _) }.`)
	text := func(n int) string { return fmt.Sprint(n, strings.Repeat("x", 50)) }
	grown := heaptest.Growth(func() *subject {
		for n := range 20_000 {
			s.delete("state", n%20, text(n-20), n-20)
			s.insert("state", n%20, text(n), n)
			s.db.SetTime(int64(n))
			s.db.Settle()
		}
		return s
	})
	if grown > 64<<10 || s.db.Len(s.program.Relation("seen")) != 10 {
		t.Errorf("%d rows take %d bytes", s.db.Len(s.program.Relation("seen")), grown)
	}
}
