package lineage_test

import (
	"fmt"
	"testing"

	"github.com/tarski/tarski/internal/lineage"
)

// Allocations stand for work here, since they do not depend on the machine.
func TestAnAppendCostsTheSameHoweverManyFaultsStandOrRowsAreWatched(t *testing.T) {
	cost := func(size int) float64 {
		r := newRig(t, source{rules: "relation ratio(n: int)\nrule ratio(n / 0) :- flag(\"bad\", _, n)."})
		for n := range size {
			r.Witness([]lineage.Observation{flag("bad", "", int64(n))}, "", r.now)
		}
		r.Watch(must(r.Program().Relation("flag")))
		if holds := len(r.Holds()); holds != size {
			t.Fatalf("%d holds, not %d", holds, size)
		}
		n := 0
		return testing.AllocsPerRun(50, func() {
			n++
			r.add(flag("good", fmt.Sprint(n), 1))
			if r.Written(); len(r.Changes()) != 1 {
				t.Error("the row was not reported")
			}
		})
	}
	if few, many := cost(10), cost(2000); many > few+5 {
		t.Errorf("%v allocations beside 10, and %v beside 2,000", few, many)
	}
}
