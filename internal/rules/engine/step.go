package engine

// step is one condition of a rule, planned. For each way in which it holds, it runs the next; the
// last is a sink, which records the match. rank is the highest among the rows of the stratum's own
// relations that the match has used so far.
type step interface {
	run(m *machine, rank uint64)
}

type deadEnd struct{}

func (deadEnd) run(*machine, uint64) {}

// pattern is how an atom's columns meet the registers.
type pattern struct {
	// key has the registers that are known, for these columns.
	columns, key []int
	// loads has the first column of each new variable, and repeats any others.
	loads, repeats []transfer
}

type transfer struct{ column, register int }

func (p *pattern) hasKey(m *machine, r row) bool {
	for i, column := range p.columns {
		if r[header+column] != m.registers[p.key[i]] {
			return false
		}
	}
	return true
}

// load binds the new variables, and reports whether the row fits.
func (p *pattern) load(m *machine, r row) bool {
	for _, l := range p.loads {
		m.registers[l.register] = r[header+l.column]
	}
	for _, l := range p.repeats {
		if m.registers[l.register] != r[header+l.column] {
			return false
		}
	}
	return true
}

type joinStep struct {
	relation *relation
	view     view
	pattern
	// ranked is true if the relation is one of the stratum's own.
	ranked bool
	next   step
}

func (s *joinStep) run(m *machine, rank uint64) {
	t, view := m.tables[s.relation.id], s.view[m.direction]
	if t == nil {
		return
	}
	if len(s.key) == len(t.types) {
		if id := t.find(m.gather(s.key)); id != none && t.row(id).has(view) {
			s.next.run(m, s.raise(rank, t.row(id)))
		}
		return
	}
	for c := t.walk(s.columns, m.gather(s.key)); c.id != none && !m.stopped; c.advance() {
		if r := t.row(c.id); r.has(view) && (c.index != nil || s.hasKey(m, r)) && s.load(m, r) {
			s.next.run(m, s.raise(rank, r))
		}
	}
}

func (s *joinStep) raise(rank uint64, r row) uint64 {
	if s.ranked {
		return max(rank, r.rank())
	}
	return rank
}

type absentStep struct {
	relation *relation
	view     view
	key      []int
	next     step
}

func (s *absentStep) run(m *machine, rank uint64) {
	t := m.tables[s.relation.id]
	if id := t.find(m.gather(s.key)); id == none || t.row(id).flags()&s.view[m.direction] == 0 {
		s.next.run(m, rank)
	}
}

type passedStep struct {
	time    int
	negated bool
	view    view
	next    step
}

func (s *passedStep) run(m *machine, rank uint64) {
	at, view := int64(m.registers[s.time]), s.view[m.direction]
	if view&before != 0 && (at <= m.settledTime) == s.negated || view&after != 0 && (at <= m.time) == s.negated {
		return
	}
	s.next.run(m, rank)
}

// rowSink counts the matches of a rule that is in no recursion.
type rowSink struct {
	relation *relation
	args     []int
}

func (s *rowSink) run(m *machine, _ uint64) {
	t := m.table(s.relation)
	id := t.store(m.gather(s.args), &m.texts)
	r := t.row(id)
	r.setCount(r.count() + uint32(m.direction.delta()))
	m.setFact(t, id, r.count() != 0)
}
