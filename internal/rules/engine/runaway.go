package engine

import (
	"slices"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/value"
)

// The limits on one recursion that makes new values. Other recursion always ends, and has none.
// They are limits on the finished result, which only grows while it is being reached, so passing
// one does not depend on the way there.
const (
	// MaxRecursiveRows is for the rows of all the relations in the recursion.
	MaxRecursiveRows = 2_000_000
	// MaxRecursiveMatches is for the matches of their rules.
	MaxRecursiveMatches = 10_000_000
	// MaxRecursiveText is for the bytes of text that those matches compute for their heads.
	MaxRecursiveText = 64 << 20
	// MaxRecursiveFaults is for the matches that err.
	MaxRecursiveFaults = 100_000
	// MaxRecursivePairs is for its rows times those of any relation that shares no variable with the
	// rest of a recursive rule. Trying those pairs takes time even if none matches.
	MaxRecursivePairs = 50_000_000
)

// growth is the size of a recursion that makes new values.
type growth struct {
	rows, matches, text, faults int
	// ranAway is true if it is over a limit. It then has no rows, and that one fault.
	ranAway bool
}

func (g *growth) exceeded() bool {
	return g.rows > MaxRecursiveRows || g.matches > MaxRecursiveMatches || g.text > MaxRecursiveText || g.faults > MaxRecursiveFaults
}

// made returns the registers of a rule's head that are computed, not matched.
func made(r *rule) []int {
	return slices.DeleteFunc(slices.Clone(r.args), func(arg int) bool {
		return !slices.ContainsFunc(r.body, func(c *condition) bool { return c.binds() && c.result == arg })
	})
}

func madeTexts(r *rule) []int {
	return slices.DeleteFunc(made(r), func(v int) bool { return r.types[v] != value.TypeText })
}

// creates reports whether a rule may feed its recursion with new values.
func creates(s *stratum, r *rule) bool {
	return len(made(r)) > 0 && slices.ContainsFunc(r.body, s.owns)
}

func (m *machine) spend(madeTexts []int) {
	delta := m.direction.delta()
	m.budget.matches += delta
	for _, register := range madeTexts {
		m.budget.text += delta * len(m.texts.text(m.registers[register]))
	}
	m.stopped = m.budget.exceeded()
}

func (m *machine) scansTooMuch(s *stratum) bool {
	return slices.ContainsFunc(s.scanned, func(rel *relation) bool {
		t := m.tables[rel.id]
		return t != nil && int64(t.size)*int64(m.budget.rows) > MaxRecursivePairs
	})
}

// updateLimited is update for a stratum that may run away.
func (m *machine) updateLimited(s *stratum, afresh bool) {
	if m.growth[s] == nil {
		if m.growth == nil {
			m.growth = map[*stratum]*growth{}
		}
		m.growth[s] = &growth{}
	}
	g := m.growth[s]
	if g.ranAway {
		if afresh = afresh || m.mayShrink(s); !afresh {
			return
		}
	}
	if afresh {
		*g = growth{}
	}
	m.budget = g
	m.update(s, afresh)
	if m.stopped {
		m.clear(s)
		g.ranAway = true
		m.faults.count(s.creator.Head.Relation, *runawayError(s), gained)
	}
	m.budget, m.stopped = nil, false
}

func (m *machine) mayShrink(s *stratum) bool {
	return s.readsClock && m.time != m.settledTime ||
		slices.ContainsFunc(s.changes, func(v *variant) bool { return m.prompted(v, lost) })
}

// runawayError does not say which limit was met first, since that does depend on the way there.
func runawayError(s *stratum) *diag.Error {
	return s.creator.Errorf("rules.eval.runaway", "recursion keeps making new values").WithHint(
		"add a condition that ends it, such as depth < 100; the limits are %d rows, %d matches, %d pairs tried, %d MiB of text and %d errors",
		MaxRecursiveRows, MaxRecursiveMatches, MaxRecursivePairs, MaxRecursiveText>>20, MaxRecursiveFaults)
}

// clear takes back all that a stratum has derived.
func (db *DB) clear(s *stratum) {
	for _, rel := range s.heads {
		t := db.tables[rel.id]
		if t == nil {
			continue
		}
		for id := range t.end {
			r := t.row(id)
			if !r.has(stored) {
				continue
			}
			t.setFact(db.touch(t, id), false)
			r.setCount(0)
			if s.recursive() {
				r.setSupport(0)
			}
			if t.groups != nil {
				db.emptyGroup(t, id)
			}
		}
	}
	db.faults.clear(s.source)
}
