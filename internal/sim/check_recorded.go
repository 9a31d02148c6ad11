package sim

import (
	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/record"
)

// checkRecordedFirst holds the second promise: each request has a start of its own that was on disk
// first, and that the log does not say was never sent.
func checkRecordedFirst(w *world) {
	// unspent counts, by effect, the starts that could still account for a request.
	unspent := map[string]int{}
	spend := func(id string) {
		if unspent[id]--; unspent[id] < 0 {
			w.violate(recorded, "the provider has more requests for %s than the disk has attempts that may have been sent", id)
		}
	}
	w.on.landed.add(func(l landing) {
		switch {
		case l.Kind == record.KindStarted:
			unspent[l.effect.id]++
		case l.Transition != nil && l.Transition.Outcome == effect.NotTaken:
			spend(l.effect.id)
		}
	})
	w.on.restored.add(func(struct{}) { clear(unspent) })
	w.on.received.add(func(r *request) { spend(r.effect) })
}
