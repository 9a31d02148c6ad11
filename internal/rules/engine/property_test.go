package engine_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/tarski/tarski/internal/rules/rulestest"
)

var programs = flag.Uint64("programs", 200, "how many random programs to try")

// reloaded returns the same plan with a state loaded at once.
func (s *subject) reloaded(t testing.TB, state rulestest.State) *subject {
	fresh := subjectOf(s.program, s.plan)
	for id, rows := range state.Inputs {
		for _, row := range rows {
			fresh.db.Insert(s.program.Relations[id], row)
		}
	}
	fresh.db.SetTime(state.Time)
	fresh.settle(t)
	return fresh
}

func (s *subject) mustAgree(t testing.TB, how string, want rulestest.Result) {
	t.Helper()
	total := 0
	for _, rel := range s.program.Relations {
		rows := want.Facts[rel.ID]
		if got := s.sorted(rel, nil); !slices.EqualFunc(got, rows, slices.Equal) || s.db.Len(rel) != len(rows) {
			t.Fatalf("%s: %s has %d rows %v, want %v", how, rel.Name, s.db.Len(rel), got, rows)
		}
		for _, row := range rows {
			if total++; !s.mirror[row.Fact(rel.Name)] || !s.db.Contains(rel, row) {
				t.Fatalf("%s: %s was not reported, or is not found", how, row.Fact(rel.Name))
			}
		}
	}
	if len(s.mirror) != total {
		t.Fatalf("%s: the changes add up to %v, want %v", how, s.mirror, want.Facts)
	}
	var faults, wantFaults []string
	for _, key := range s.faultKeys() {
		key, _, _ = strings.Cut(key, ", where ")
		faults = append(faults, key)
	}
	for _, f := range want.Faults {
		wantFaults = append(wantFaults, fmt.Sprintf("%s in %s: %s", f.Code, f.Head, f.Message))
	}
	if slices.Sort(wantFaults); !slices.Equal(slices.Compact(faults), wantFaults) {
		t.Fatalf("%s: faults are %q, want %q", how, faults, wantFaults)
	}
	if next, ok := s.db.NextTime(); ok != (len(want.Waits) > 0) || ok && next != want.Waits[0] {
		t.Fatalf("%s: next time is %d %v, want the first of %v", how, next, ok, want.Waits)
	}
}

// TestAnyHistoryGivesWhatTheNaiveEvaluatorDoes runs each history row by row and in batches, under
// two orders of the program's rules and conditions, and also loads each state from nothing.
func TestAnyHistoryGivesWhatTheNaiveEvaluatorDoes(t *testing.T) {
	var derived, faults, waits int
	for seed := range *programs {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			generated := rulestest.Generate(random, rulestest.Full)
			texts := []string{generated.Text(random), generated.Text(random)}
			single, batched := newSubject(t, texts[0]), newSubject(t, texts[1])
			state, events := rulestest.State{Inputs: rulestest.Facts{}}, rulestest.History(random, single.program, rulestest.Full, 80)
			done := 0
			defer func() {
				if t.Failed() {
					t.Logf("after %v\n%s\n%s", events[:done], texts[0], texts[1])
				}
			}()
			for _, e := range events {
				done++
				if changed := state.Apply(e); single.apply(e) != changed || batched.apply(e) != changed {
					t.Fatalf("%v should report %v", e, changed)
				}
				if single.settle(t); random.IntN(8) > 0 {
					continue
				}
				batched.settle(t)
				want := rulestest.Evaluate(single.program, state)
				single.mustAgree(t, "row by row", want)
				batched.mustAgree(t, "in batches", want)
				single.reloaded(t, state).mustAgree(t, "reloaded", want)
				if a, b := single.faultKeys(), batched.faultKeys(); !slices.Equal(a, b) {
					t.Fatalf("the order of the program changes the keys of its faults: %q and %q", a, b)
				}
				derived += min(1, len(want.Facts[len(single.program.Relations)-1]))
				faults, waits = faults+min(1, len(want.Faults)), waits+min(1, len(want.Waits))
			}
		})
	}
	t.Logf("states with rows in the last relation: %d, with faults: %d, with waits: %d", derived, faults, waits)
	if min(derived, faults, waits) == 0 {
		t.Error("the programs leave something untried")
	}
}
