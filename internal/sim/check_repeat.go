package sim

import (
	"net/http"

	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/record"
)

// checkNoRepeat holds the first half of the third promise: a write that may have happened is not sent
// again, unless that is safe or an operator has said so.
func checkNoRepeat(w *world) {
	// doubtful has the unsafe writes that were sent, and neither refused nor vouched for since.
	doubtful := map[*deed]bool{}
	w.on.landed.add(func(l landing) {
		if l.Actor == operator.Actor && (l.Kind == record.KindResolved || l.Kind == record.KindUnblocked && l.before.Code == lineage.CodeRestored) {
			delete(doubtful, w.provider.deeds[l.effect.errand])
		}
	})
	w.on.received.add(func(r *request) {
		switch {
		case r.class == unsafe && r.again:
			w.Repeated++
			w.violate(once, "the unsafe write %s %s was sent again, after it had happened", r.name, r.subject)
		case r.class == unsafe && doubtful[r.deed]:
			w.Repeated++
			w.violate(once, "the unsafe write %s %s was sent again, while it may have happened", r.name, r.subject)
		case r.class == keyed && r.again && r.anew:
			w.Repeated++
			w.violate(once, "the keyed write %s %s happened again, under another key or after its window", r.name, r.subject)
		case r.class == unsafe && r.anew:
			w.Unsafe++
		}
		doubtful[r.deed] = r.status != http.StatusBadRequest && r.status != http.StatusUnauthorized
	})
}
