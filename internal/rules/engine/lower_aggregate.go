package engine

import (
	"slices"

	"github.com/tarski/tarski/internal/rules/check"
	"github.com/tarski/tarski/internal/rules/scalar"
	"github.com/tarski/tarski/internal/value"
)

// aggregate reduces the matches of some rules, by group.
type aggregate struct {
	*scope
	// literal is nil for the least time that something waits on.
	literal            *check.Aggregate
	reducer            scalar.Aggregator
	member, resultType value.Type
	rules              []*rule
	// members is the shape of the table of a group's id and a distinct value, for min, max and list.
	members *relation
	// empty is the outcome for a group with no matches.
	empty outcome
}

// lowerAggregate completes an aggregate condition of a body.
//
// Where its own atoms bind the variables of its group, each group is maintained whether or not
// anything asks for it. Otherwise a further atom supplies the groups that the outer body may ask
// for. If only the recursion under way can tell those, it is not maintained but scanned at each use.
func (c *compiler) lowerAggregate(s *scope, outer []*condition, cond *condition, literal *check.Aggregate) {
	body, maintained := c.lowerAtoms(literal.Body), true
	if !(varSet{}).add(varsOf(body)...).hasAll(literal.Group) {
		steps, _ := derivation(outer, literal.Group)
		demand, bound := evaluable(filter(outer, func(o *condition) bool {
			return o.certain() && !c.isOwn(o) || slices.Contains(steps, o)
		}))
		if maintained = bound.hasAll(literal.Group); maintained {
			body = slices.Insert(body, 0, c.derive(s, literal.Group, demand, ignoreErrors))
		}
	}
	a := &aggregate{scope: s, literal: literal, reducer: literal.Func, member: literal.Type, resultType: s.types[literal.Result]}
	a.rules = []*rule{{
		scope: s,
		args:  append(slices.Clone(literal.Group), c.term(literal.Of)),
		body:  c.lowerConditions(s, body, literal.Body, maintained),
	}}
	if cond.aggregate = a; maintained {
		cond.relation = c.maintain(a, literal.Group)
	}
}

// maintain adds the relation of an aggregate's groups.
func (c *compiler) maintain(a *aggregate, group []int) *relation {
	a.empty.failure = noResult
	if result, ok, _ := a.reducer.Reduce(a.member, nil); ok {
		a.empty = outcome{cell: c.registers[c.term(check.Term{Kind: check.Const, Value: result})]}
	}
	if a.reducer != scalar.Count && a.reducer != scalar.Sum {
		a.members = newRelation([]value.Type{value.TypeInt, a.member})
	}
	groups := c.addRelation(a.typesOf(group))
	groups.aggregate = a
	for _, r := range a.rules {
		r.head = groups
	}
	c.addStratum(a.rules, nil)
	return groups
}

// readsClock reports whether the condition is a passed, or has one inside it.
func (c *condition) readsClock() bool {
	return c.kind == passing || c.kind == aggregating && slices.ContainsFunc(c.aggregate.rules, func(r *rule) bool {
		return slices.ContainsFunc(r.body, (*condition).readsClock)
	})
}
