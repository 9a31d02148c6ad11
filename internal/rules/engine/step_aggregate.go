package engine

import (
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/value"
)

// groupStep reads the outcome of a maintained aggregate.
type groupStep struct {
	assignment
	relation *relation
	view     view
	key      []int
}

func (s *groupStep) run(m *machine, rank uint64) {
	t, result := m.tables[s.relation.id], s.relation.aggregate.empty
	if id := t.find(m.gather(s.key)); id != none {
		g, view := t.groups.byRow[id], s.view[m.direction]
		if view == throughout && g.was != g.now {
			return
		}
		if result = g.now; view == before {
			result = g.was
		}
	}
	if result.failure == nil {
		s.assignCell(m, rank, result.cell)
	} else if result.failure != noResult {
		s.rescue.run(m, rank, result.failure.errors...)
	}
}

// memberSink adds a match to its group, or takes it out.
type memberSink struct {
	groups   *relation
	key      []int
	register int
	faulty   bool
}

func (s *memberSink) run(m *machine, _ uint64) {
	t := m.table(s.groups)
	id := t.store(m.gather(s.key), &m.texts)
	r, g := m.touch(t, id), t.group(id)
	r.setCount(r.count() + uint32(m.direction.delta()))
	t.setFact(r, r.count() != 0)
	if !s.faulty {
		m.countMember(t, id, m.registers[s.register])
		return
	}
	for _, err := range m.errors {
		tally(&g.errors, err, m.direction)
	}
}

// rescanStep computes an aggregate that is not maintained.
type rescanStep struct {
	assignment
	aggregate *aggregate
	key       []int
	bodies    []step
}

type collection struct {
	typ     value.Type
	members []value.Value
	errors  []diag.Error
}

func (s *rescanStep) run(m *machine, rank uint64) {
	outer, outerErrors, found := m.collection, m.errors, &collection{typ: s.aggregate.member}
	m.collection, m.errors = found, nil
	for _, body := range s.bodies {
		body.run(m, 0)
	}
	m.collection, m.errors = outer, outerErrors
	if len(found.errors) > 0 {
		s.rescue.run(m, rank, found.errors...)
		return
	}
	if v, ok, err := s.aggregate.reducer.Reduce(found.typ, found.members); err != nil {
		s.rescue.run(m, rank, s.aggregate.placed(err, &m.texts, m.gather(s.key)))
	} else if ok {
		s.assign(m, rank, v)
	}
}

type collectSink struct {
	register int
	faulty   bool
}

func (s *collectSink) run(m *machine, _ uint64) {
	if c := m.collection; s.faulty {
		c.errors = append(c.errors, m.errors...)
	} else {
		c.members = append(c.members, m.texts.value(c.typ, m.registers[s.register]))
	}
}
