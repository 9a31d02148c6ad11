package engine

import "slices"

// Counting alone would let the rows of a cycle keep each other alive. So each row of a recursive
// relation has a rank, and is supported only by the matches that use rows of lower ranks. A row
// that loses all its support is withdrawn, and with it the matches that use it. When that has run
// its course, the withdrawn rows that some match still derives come back at a new, higher rank,
// along with whatever is new. A row that keeps some support is never disturbed.

// roundSink counts the matches of a rule of a recursive stratum. It queues the rows that are to be
// withdrawn or added, and so does not disturb the round that is under way.
type roundSink struct {
	relation *relation
	head     int
	args     []int
	// madeTexts has the registers of the texts that the rule computes for its head.
	madeTexts []int
}

func (s *roundSink) run(m *machine, rank uint64) {
	// A text made for the head lives only as long as this call, unless the row is stored now.
	if t := m.table(s.relation); t.end < pageRows || len(s.madeTexts) > 0 {
		s.count(m, t, m.gather(s.args), rank)
	} else {
		m.postpone(s, rank)
	}
}

func (s *roundSink) count(m *machine, t *table, cells []uint64, rank uint64) {
	id := t.store(cells, &m.texts)
	r, delta := t.row(id), uint32(m.direction.delta())
	if r.count() == 0 {
		r.setRank(m.round + 1)
		m.enqueue(s.head, id)
		m.touch(t, id)
	}
	r.setCount(r.count() + delta)
	if rank < r.rank() {
		if r.setSupport(r.support() + delta); r.support() == 0 {
			m.enqueue(s.head, id)
		}
	}
	if m.budget != nil {
		m.spend(s.madeTexts)
	}
}

func (m *machine) enqueue(head int, id uint32) {
	m.queued[head] = appendDoubling(m.queued[head], id)
	if m.budget != nil {
		m.budget.rows += m.direction.delta()
	}
}

// updateRecursive brings a recursive stratum up to date with the changes to earlier ones.
func (m *machine) updateRecursive(s *stratum) {
	m.followChanges(s, lost)
	m.runRounds(s)
	m.direction = gained
	for head, rel := range s.heads {
		t := m.tables[rel.id]
		if t == nil {
			continue
		}
		for _, id := range t.changed {
			if r := t.row(id); r.count() > 0 {
				r.setRank(m.round + 1)
				r.setSupport(r.count())
				m.enqueue(head, id)
			}
		}
	}
	m.followChanges(s, gained)
	m.runRounds(s)
}

// runRounds withdraws or adds the queued rows, and follows them up, until none are queued.
func (m *machine) runRounds(s *stratum) {
	for m.startRound(s) {
		for _, v := range s.rounds {
			if len(m.frontier[v.head]) == 0 || !m.possible(v) {
				continue
			}
			t := m.tables[v.trigger.relation.id]
			for ids := range slices.Chunk(m.frontier[v.head], batchSize) {
				m.lookAhead(v, t, ids)
				for _, id := range ids {
					r := t.row(id)
					m.follow(v, r, r.rank())
				}
			}
		}
		for head, rel := range s.heads {
			t := m.tables[rel.id]
			for _, id := range m.frontier[head] {
				if m.direction == gained {
					t.row(id).mark(aged)
				} else {
					m.setFact(t, id, false)
				}
			}
		}
	}
}

// startRound makes the queued rows the frontier, which are facts but not aged, and reports whether there are any.
func (m *machine) startRound(s *stratum) (found bool) {
	m.flush()
	m.round++
	for head, rel := range s.heads {
		m.frontier[head], m.queued[head] = m.queued[head], m.frontier[head][:0]
		t := m.tables[rel.id]
		for _, id := range m.frontier[head] {
			r := t.row(id)
			t.setFact(r, true)
			r.unmark(aged)
			found = true
		}
	}
	if m.budget != nil && m.direction == gained && m.scansTooMuch(s) {
		m.stopped = true
	}
	return found && !m.stopped
}
