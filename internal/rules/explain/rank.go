package explain

import (
	"github.com/tarski/tarski/internal/rules/check"
	"github.com/tarski/tarski/internal/value"
)

// In a recursive stratum, a match whose rows all exist may still lean on the very fact that it
// derives. So the facts behind the one asked about are first ranked: a fact gets its rank once it
// has a derivation whose premises in the stratum all have theirs. A proof then goes only downwards.

// fact identifies a row.
type fact struct {
	relation *check.Relation
	key      string
}

func (s *search) factOf(r *check.Relation, row value.Row) fact { return fact{r, s.key(row)} }

// goal is a fact of a recursive stratum.
type goal struct {
	fact
	// rank is 0 until the fact is proved.
	rank     int
	expanded bool
	// awaited has the derivations that have this fact as a premise.
	awaited []*derivation
}

type derivation struct {
	of      *goal
	missing int
}

type ranker struct {
	*deriver
	goals map[fact]*goal
	// open has the goals whose derivations may still be needed.
	open  []*goal
	ranks int
}

func (r *ranker) goal(f fact) *goal {
	g := r.goals[f]
	if g == nil {
		g = &goal{fact: f}
		r.goals[f] = g
	}
	return g
}

// premises returns the goals that a match of a rule rests on.
func (r *ranker) premises(rule *check.Rule, m *match) []*goal {
	var goals []*goal
	for i, l := range m.body {
		if a := asJoin(l); a != nil && a.Relation.Stratum == rule.Head.Relation.Stratum {
			goals = append(goals, r.goal(r.factOf(a.Relation, m.rows[i])))
		}
	}
	return goals
}

// rank returns the rank of a fact, or 0 if none was found.
func (r *ranker) rank(f fact) int {
	// Breadth first finds short proofs, and depth first finds one soon in a large graph.
	breadthUntil := r.steps + 50_000
	root := r.goal(f)
	r.expand(root)
	for root.rank == 0 && len(r.open) > 0 && !r.exhausted() {
		var g *goal
		if r.steps < breadthUntil {
			g, r.open = r.open[0], r.open[1:]
		} else {
			g, r.open = r.open[len(r.open)-1], r.open[:len(r.open)-1]
		}
		if g.needed() {
			r.expand(g)
		}
	}
	return root.rank
}

func (g *goal) needed() bool {
	// Derivations of proved facts are dropped, so that none is looked at twice.
	for len(g.awaited) > 0 && g.awaited[0].of.rank != 0 {
		g.awaited = g.awaited[1:]
	}
	return len(g.awaited) > 0
}

func (r *ranker) expand(g *goal) {
	if g.expanded {
		return
	}
	g.expanded = true
	var row value.Row
	_ = row.UnmarshalBinary([]byte(g.key)) // the key came from a row
	r.derivations(g.relation, row, func(rule *check.Rule, m *match) bool {
		d := &derivation{of: g}
		for _, premise := range r.premises(rule, m) {
			if premise.rank == 0 {
				d.missing++
				premise.awaited = append(premise.awaited, d)
				r.open = append(r.open, premise)
			}
		}
		if d.missing == 0 {
			r.prove(g)
		}
		return g.rank == 0
	})
}

// prove ranks g, and every goal that was waiting only for it.
func (r *ranker) prove(g *goal) {
	for proved := []*goal{g}; len(proved) > 0; proved = proved[1:] {
		if g = proved[0]; g.rank != 0 {
			continue
		}
		r.ranks++
		g.rank = r.ranks
		for _, d := range g.awaited {
			if d.missing--; d.missing == 0 {
				proved = append(proved, d.of)
			}
		}
		g.awaited = nil
	}
}
