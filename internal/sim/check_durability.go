package sim

import "maps"

// checkDurability holds the first promise: an acknowledged observation is on disk, once, and stays
// there. Nothing that is not on disk is shown.
func checkDurability(w *world) {
	// present has each acknowledgement, and whether it has been on disk at every look.
	present := map[acknowledgement]bool{}
	look := func(a acknowledgement, at uint64) {
		if at != a.head && present[a] && !w.disk.log(a.lineage).deleted {
			present[a] = false
			w.Lost++
			w.violate(durable, "%s was acknowledged at head %d of %s, and the disk has it at %d", a.id, a.head, a.lineage, at)
		}
	}
	w.on.acknowledged.add(func(a acknowledgement) {
		w.note("client: %s is acknowledged at head %d of %s", a.id, a.head, a.lineage)
		if _, repeated := present[a]; !repeated {
			present[a] = true
			w.Acknowledged++
		}
		look(a, w.disk.log(a.lineage).observations[a.id])
	})
	w.on.landed.add(func(l landing) {
		if first := l.log.observations[l.ID]; l.ID != "" && first != l.Head {
			w.violate(durable, "%s is at both head %d and head %d of %s", l.ID, first, l.Head, l.log.name)
		}
	})
	w.on.deleted.add(func(l *log) {
		for _, e := range l.effects {
			if !e.State.Terminal() {
				w.violate(durable, "%s was deleted while %s was %s", l.name, e.id, e.State)
			}
		}
	})
	// A restore gives up, by design, what was acknowledged after its backup.
	w.on.restored.add(func(struct{}) {
		maps.DeleteFunc(present, func(a acknowledgement, _ bool) bool { return a.head > w.disk.log(a.lineage).head })
	})
	w.on.shown.add(func(s sight) {
		if stored := w.disk.log(s.lineage).head; s.head > stored {
			w.violate(durable, "%s was shown as of head %d, and the disk ends at %d", s.lineage, s.head, stored)
		}
	})
	// At the end the store is read again, as a new process would read it.
	w.on.ended.add(func(struct{}) {
		stored := map[string]map[string]uint64{}
		for a := range present {
			if stored[a.lineage] == nil {
				stored[a.lineage] = w.storedIDs(a.lineage)
			}
			look(a, stored[a.lineage][a.id])
		}
	})
}

func (w *world) storedIDs(name string) map[string]uint64 {
	heads := map[string]uint64{}
	for r, err := range w.stored(name) {
		if err == nil { // what cannot be read counts as lost
			heads[r.ID] = r.Head
		}
	}
	return heads
}
