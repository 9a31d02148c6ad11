package engine_test

import (
	"testing"

	"github.com/tarski/tarski/internal/rules/check"
	"github.com/tarski/tarski/internal/rules/engine"
	"github.com/tarski/tarski/internal/rules/rulestest"
	"github.com/tarski/tarski/internal/value"
)

func TestWatchConcernsOneDBAndLeavesThePlansOwn(t *testing.T) {
	p := rulestest.Load(t, "relation a(n: int)\nrelation b(n: int)\nrule b(n) :- a(n).")
	a, b := p.Relation("a"), p.Relation("b")
	plan := engine.Compile(p, []*check.Relation{a})
	db, other, n := plan.New(), plan.New(), int64(0)
	want := func(db *engine.DB, changes int) {
		t.Helper()
		n++
		if db.Insert(a, value.Row{value.Int(n)}); len(db.Settle()) != changes {
			t.Errorf("row %d did not make %d changes", n, changes)
		}
	}
	want(db, 1)
	db.Watch(a)
	db.Watch(b)
	want(db, 2)
	want(other, 1)
	db.Unwatch(a)
	db.Unwatch(b)
	want(db, 1)
}
