package explain

import (
	"slices"

	"github.com/tarski/tarski/internal/rules/check"
	"github.com/tarski/tarski/internal/rules/engine"
	"github.com/tarski/tarski/internal/value"
)

// deriver finds the matches that derive a given row.
//
// It works back from the head, which is usually a few look-ups. But in `n(x + 1) :- n(x)` the head
// says nothing about the body, and a long chain would read the whole relation for every link. So
// when a rule has become costly, it spends as much again on trying to list all of its matches once.
type deriver struct {
	*search
	costs map[*check.Rule]*ruleCost
	// Constant facts are kept apart from the other rules, since a relation may have very many.
	constants map[fact][]*check.Rule
	others    map[*check.Relation][]*check.Rule
}

func newDeriver(db *engine.DB) *deriver {
	return &deriver{newSearch(db), map[*check.Rule]*ruleCost{}, map[fact][]*check.Rule{}, map[*check.Relation][]*check.Rule{}}
}

// rules returns the rules that might derive a fact.
func (d *deriver) rules(f fact) []*check.Rule {
	if _, sorted := d.others[f.relation]; !sorted {
		var others []*check.Rule
		for _, rule := range f.relation.Rules {
			if len(rule.Body) > 0 {
				others = append(others, rule)
			} else {
				head := d.aim(rule, Pattern{}).derives(rule)
				d.constants[head] = append(d.constants[head], rule)
			}
		}
		d.others[f.relation] = others
	}
	return slices.Concat(d.constants[f], d.others[f.relation])
}

func (m *match) derives(rule *check.Rule) fact {
	return m.factOf(rule.Head.Relation, m.pattern(rule.Head).Values)
}

type ruleCost struct {
	// spent counts the steps of costly searches, and tried is what it was at the last try.
	spent, tried int
	byHead       map[fact][]*match
}

// cheapSearch is the most steps that a search may take and not count as costly.
const cheapSearch = 1000

// derivations calls visit for each match that derives the row, until it returns false.
func (d *deriver) derivations(r *check.Relation, row value.Row, visit func(*check.Rule, *match) bool) {
	more, f := true, d.factOf(r, row)
	for _, rule := range d.rules(f) {
		d.steps++
		cost := d.costs[rule]
		if cost != nil && cost.byHead != nil {
			for _, m := range cost.byHead[f] {
				more = more && visit(rule, m)
			}
		} else if m := d.aim(rule, Exactly(r, row)); m != nil {
			before := d.steps
			m.each(func() bool {
				more = visit(rule, m)
				return more
			})
			d.charge(rule, d.steps-before)
		}
		if !more {
			return
		}
	}
}

func (d *deriver) charge(rule *check.Rule, steps int) {
	if steps <= cheapSearch {
		return
	}
	cost := d.costs[rule]
	if cost == nil {
		// One costly search is no sign of a second.
		d.costs[rule] = &ruleCost{spent: steps, tried: steps}
		return
	}
	if cost.spent += steps; cost.spent < 4*cost.tried || cost.spent > MaxSteps/4 {
		return
	}
	cost.tried = cost.spent
	d.limit = min(MaxSteps, d.steps+cost.spent)
	byHead := map[fact][]*match{}
	m := d.aim(rule, Pattern{})
	m.each(func() bool {
		head := m.derives(rule)
		byHead[head] = append(byHead[head], m.snapshot())
		return true
	})
	if !d.exhausted() {
		cost.byHead = byHead
	}
	d.limit = MaxSteps
}
