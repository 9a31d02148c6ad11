package lineage

// Summary is what must be known of a lineage while it is not loaded. It converts to the store's status.
type Summary struct {
	// Wake is when Wake next has something to do, in Unix ms, or 0 for never.
	Wake int64
	// Open counts the effects that are not terminal.
	Open int
	// Active is true if some of those belong in a queue.
	Active bool
	// Attention is true if anything is parked, blocked, held or quarantined.
	Attention bool
	// Detached is true of a fork or import, which never dispatches.
	Detached bool
	Program  string
	// Time is that of the last record, but for an activation that finds and leaves the lineage at
	// rest: every deploy activates every lineage, which must not keep them all from growing old.
	Time int64
}

func (s Summary) atRest() bool { return s == Summary{Program: s.Program, Time: s.Time} }

// rested is the head of an activation that finds the lineage at rest, and the time that it had before.
type rested struct {
	head uint64
	time int64
}

// Recall gives a lineage that has just been loaded the summary that was stored with its head. The
// log cannot say whether it was at rest then, since the program before may have held it.
func (l *Lineage) Recall(stored Summary) {
	if l.head > 0 && l.activated != l.program.Digest && stored.atRest() {
		l.rested = rested{l.head + 1, stored.Time}
	}
}

// Summary describes the lineage at its head.
func (l *Lineage) Summary() Summary {
	s := Summary{Program: l.activated, Time: l.time, Detached: l.detached}
	if !l.detached {
		s.Wake, s.Open, s.Active = l.nextWake(), l.open, l.active > 0
		s.Attention = l.troubled > 0 || len(l.current) > len(l.waived)
		l.run.summarise(&s, l.head)
	}
	if l.head == l.rested.head && s.atRest() {
		s.Time = l.rested.time
	}
	return s
}
