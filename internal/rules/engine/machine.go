package engine

import (
	"slices"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/value"
)

// machine is the scratch space of one Settle. Plans pool them, so that an idle DB holds none.
type machine struct {
	*DB
	direction direction
	registers []uint64
	// values has the variables of the expression being evaluated.
	values []value.Value
	cells  []uint64
	// errors has those that the match being followed has met.
	errors []diag.Error
	// due is a bit set of the strata that are still to be brought up to date.
	due []uint64
	// frontier and queued have, for each head of a recursive stratum, the rows of this round and the next.
	frontier, queued [][]uint32
	batch            batch
	// budget is set while a stratum that may run away is evaluated, and stopped once it has.
	budget  *growth
	stopped bool
	// collection is where the aggregate being rescanned puts its matches.
	collection *collection
}

func newMachine(p *Plan) *machine {
	heads := 0
	for _, s := range p.strata {
		heads = max(heads, len(s.heads))
	}
	return &machine{
		registers: slices.Clone(p.registers),
		values:    make([]value.Value, p.variables),
		due:       make([]uint64, (len(p.strata)+63)/64),
		frontier:  make([][]uint32, heads),
		queued:    make([][]uint32, heads),
	}
}

// gather returns the cells in some registers, valid until the next call.
func (m *machine) gather(registers []int) []uint64 {
	if len(registers) > len(m.cells) {
		m.cells = make([]uint64, len(registers))
	}
	cells := m.cells[:len(registers)]
	for i, r := range registers {
		cells[i] = m.registers[r]
	}
	return cells
}

// possible reports whether every atom of a variant has rows to offer.
func (m *machine) possible(v *variant) bool {
	for _, atom := range v.atoms {
		if !m.tables[atom.relation.id].sees(atom.view[m.direction]) {
			return false
		}
	}
	return !m.stopped
}

// prompted reports whether a variant's trigger may have changed in a direction.
func (m *machine) prompted(v *variant, d direction) bool {
	t := m.tables[v.trigger.relation.id]
	switch {
	case t == nil:
		return false
	case v.trigger.kind == passing:
		return len(t.timeline.crossed) > 0 && ((m.time > m.settledTime) != v.trigger.negated) == (d == gained)
	case v.trigger.kind == aggregating:
		return len(t.changed) > 0
	case (v.trigger.kind == matching) == (d == gained):
		return t.size > t.kept
	}
	return t.was > t.kept
}

// followChanges finds the matches that changes to earlier strata took away, or added.
func (m *machine) followChanges(s *stratum, d direction) {
	m.direction = d
	for _, v := range s.changes {
		if !m.prompted(v, d) || !m.possible(v) {
			continue
		}
		t := m.tables[v.trigger.relation.id]
		switch v.trigger.kind {
		case passing:
			for _, id := range t.timeline.crossed {
				m.follow(v, t.row(id), 0)
			}
		case aggregating:
			for _, id := range t.changed {
				if g := t.groups.byRow[id]; g.was != g.now {
					m.follow(v, t.row(id), 0)
				}
			}
		default:
			only := before
			if (v.trigger.kind == matching) == (d == gained) {
				only = after
			}
			for _, id := range t.changed {
				if r := t.row(id); r.flags()&throughout == only {
					m.follow(v, r, 0)
				}
			}
		}
	}
}

func (m *machine) follow(v *variant, r row, rank uint64) {
	if !m.stopped && v.unpack.hasKey(m, r) && v.unpack.load(m, r) {
		v.chain.run(m, rank)
	}
}

// followWhole finds every match of a stratum that has none yet.
func (m *machine) followWhole(s *stratum) {
	m.direction = gained
	for _, v := range s.whole {
		if m.possible(v) {
			v.chain.run(m, 0)
		}
	}
}
