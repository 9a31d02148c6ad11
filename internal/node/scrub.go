package node

import (
	"time"

	"github.com/tarski/tarski/internal/journal"
)

const (
	// firstScrub leaves recovery the machine to itself, and spares a short run.
	firstScrub = 10 * time.Second
	nextScrub  = 24 * time.Hour
	// scrubRest is how many times as long as a step took the check rests after it.
	scrubRest = 19
)

// scrub has the store check its index now and then, until the node stops. Work that the index has
// lost would otherwise wait for ever, with nothing said.
func (n *Node) scrub() {
	store, checks := n.store.(journal.Checker)
	if !checks {
		return
	}
	for wait := firstScrub; n.sleep(wait); {
		began := time.Now()
		err := store.Check(n.stopping, func() {
			n.sleep(scrubRest * time.Since(began))
			began = time.Now()
		}, func(d journal.Damage) {
			n.log.Error("the store is damaged", "lineage", d.Lineage, "error", d.Err)
			if d.Lineage != "" {
				_ = n.read(d.Lineage, nil) // so that it is counted if it cannot be loaded, and its work queued if it can
			}
		})
		if wait = nextScrub; err != nil && n.stopping.Err() == nil {
			n.log.Warn("the check of the store did not finish, and starts again in an hour", "error", err)
			wait = time.Hour
		}
	}
}
