package sim

// checkOneWriter holds what all the promises rest on in a cluster: only a lineage's owner writes to it.
func checkOneWriter(w *world) {
	w.on.written.add(func(x writing) {
		if w.nodes > 1 && w.disk.roster.owner(x.lineage) != x.by {
			w.violate(fenced, "%s wrote to %s, which it does not own", x.by.name, x.lineage)
		}
	})
}
