package queue

// ahead returns the entry that a FIFO entry must wait for.
func (e *entry) ahead() *entry {
	if first := e.strand.partition.entries.first(); e.lane().fifo && first != e {
		return first
	}
	return nil
}

// Behind reports whether a FIFO item that was told to start may have an earlier one ahead of it now:
// one that had failed and is retried, or any, if its own admission was lost and has been made again.
func (s *Scheduler) Behind(effect string) bool {
	e := s.entries.get(effect)
	return e != nil && (e.ahead() != nil || e.lane().fifo && e.moved())
}

// unjam lets the oldest entry of a partition in without a free place, if FIFO entries behind it hold
// places: they would never give them up. A restart or an unblocking can leave things so.
func (p *partition) unjam() {
	if e := p.entries.first(); p.ordered > 0 && (e.standing == arriving || e.standing == saturated) {
		e.lane().queue.jammed.add(&e.wait, e.age.key)
	}
}
