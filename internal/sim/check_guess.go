package sim

import "github.com/tarski/tarski/internal/record"

// checkNoGuess holds the second half of the third promise: what the log or a caller is told of a write
// is what the provider did.
func checkNoGuess(w *world) {
	judge := func(e *entry) {
		switch {
		case e == nil || e.route == nil:
		case e.State == record.Succeeded && !w.provider.done(e.errand):
			w.violate(truthful, "%s is on record as succeeded, and never happened", e.id)
		case e.State == record.Failed && e.class != read && w.provider.done(e.errand):
			w.violate(truthful, "%s is on record as failed (%s), and has happened", e.id, e.Code)
		}
	}
	w.on.landed.add(func(l landing) { judge(l.effect) })
	w.on.received.add(func(r *request) { judge(w.disk.effects[r.effect]) })
	w.on.told.add(func(v verdict) {
		w.note("client: %s %s succeeded: %t", v.name, v.subject, v.succeeded)
		if v.succeeded != w.provider.done(v.errand) {
			w.violate(truthful, "a caller was told of %s %s that succeeded is %t, and the provider says otherwise", v.name, v.subject, v.succeeded)
		}
	})
}
