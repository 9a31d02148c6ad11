package sim

import (
	"slices"

	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/record"
)

// Branch is a rare path through the product, known by the record that it leaves.
type Branch struct {
	Name  string
	taken func(landing) bool
}

// Branches must all be reached, or the workload has lost its reach.
var Branches = [...]Branch{
	{"an unsafe write parks after a crash", becomes(record.Parked, lineage.CodeInterrupted)},
	{"a safe request is retried after a crash", becomes(record.Queued, lineage.CodeInterrupted)},
	{"a write parks when its lease is lost", becomes(record.Parked, lineage.CodeLeaseLost)},
	{"a start lands unconfirmed, and is not sent", becomes(record.Queued, "store.unavailable")},
	{"a key's window ends", becomes(record.Parked, lineage.CodeKeyExpired)},
	{"retries run out, and it fails", becomes(record.Failed, lineage.CodeExhausted)},
	{"retries run out, and it parks", becomes(record.Parked, lineage.CodeExhausted)},
	{"a cancel parks a write in doubt", becomes(record.Parked, lineage.CodeCancelled)},
	{"a refusal parks a write in doubt", becomes(record.Parked, "http.status.400")},
	{"a new rule's intent is blocked", becomes(record.Blocked, lineage.CodeBackfill)},
	{"a restore parks a write", becomes(record.Parked, lineage.CodeRestored)},
	{"a restore blocks an admission", becomes(record.Blocked, lineage.CodeRestored)},
	{"a restore's end foresees an admission", is(record.KindForeseen)},
	{"a full queue blocks", becomes(record.Blocked, lineage.CodeSaturated)},
	{"a late answer settles a parked write", func(l landing) bool {
		return l.Transition != nil && l.Transition.Outcome == effect.Done && l.before.State == record.Parked && slices.Contains(l.before.Awaited, l.Transition.Attempt)
	}},
	{"a rule resolves", func(l landing) bool { return l.Kind == record.KindResolved && l.Actor != operator.Actor }},
	{"a rule cancels", func(l landing) bool {
		return l.Kind == record.KindCancelled && l.Actor != operator.Actor && l.effect.byRules
	}},
	{"a timer fires", is("timer.fired")},
	{"a deadline passes", is(record.KindTick)},
	{"a waiver lapses", is(record.KindLapsed)},
	{"a run takes a signal", is(record.KindRunSignal)},
	{"a run stalls on changed code", is(record.KindRunStalled)},
	{"a stalled run resumes", is(record.KindRunResumed)},
	{"a child run finishes", func(l landing) bool { return l.Kind == record.KindRunFinished && l.log.child }},
}

func becomes(state record.State, code string) func(landing) bool {
	return func(l landing) bool {
		return l.effect != nil && l.effect.State == state && l.effect.Code == code && l.before.Code != code
	}
}

func is(kind string) func(landing) bool {
	return func(l landing) bool { return l.Kind == kind }
}

func countBranches(w *world) {
	w.on.landed.add(func(l landing) {
		for i, b := range Branches {
			if b.taken(l) {
				w.Reached[i]++
			}
		}
	})
}
