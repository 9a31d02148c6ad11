package engine

import (
	"slices"

	"github.com/tarski/tarski/internal/rules/scalar"
	"github.com/tarski/tarski/internal/value"
)

// addTimeline gives a passed condition the relation of the times that it may be asked about, each
// with the variables that it comes from. When the clock crosses one, those lead to the matches concerned.
func (c *compiler) addTimeline(s *scope, body []*condition, passed *condition) {
	steps, roots := derivation(body, passed.vars)
	sources := atoms(body)
	if len(roots) == 0 {
		sources = nil
	} else if atom := atomWith(sources, roots); atom != nil {
		sources = []*condition{atom}
	}
	vars := slices.DeleteFunc(varsOf(sources), func(v int) bool { return v == passed.time })
	passed.args = append([]int{passed.time}, vars...)
	passed.relation = c.addRelation(append([]value.Type{value.TypeInt}, s.typesOf(vars)...))
	passed.relation.timed = true
	c.timelines = append(c.timelines, passed.relation)
	c.postponed = append(c.postponed, &rule{
		scope: s, head: passed.relation, args: passed.args, body: append(sources, steps...), onError: ignoreErrors,
	})
}

// atomWith returns the first of some atoms that has all these variables, or nil.
func atomWith(atoms []*condition, vars []int) *condition {
	for _, atom := range atoms {
		if (varSet{}).add(atom.vars...).hasAll(vars) {
			return atom
		}
	}
	return nil
}

// lowerWaits adds the relation of the next time that a rule is waiting on.
func (c *compiler) lowerWaits(r *rule) {
	if slices.ContainsFunc(r.body, (*condition).readsClock) {
		c.waits = append(c.waits, c.maintain(c.nextWait(r, nil), nil))
	}
}

// nextWait returns the aggregate of the least time still to come that a body waits on, by group.
//
// A passed that does not hold yet is no reason not to wait on another, or two would wait for each
// other for ever. For the same reason an aggregate waits whatever other aggregates over time say.
func (c *compiler) nextWait(r *rule, group []int) *aggregate {
	next := &aggregate{scope: r.scope, reducer: scalar.Min, member: value.TypeInt, resultType: value.TypeInt}
	for _, cond := range filter(r.body, (*condition).readsClock) {
		others := filter(r.body, func(o *condition) bool { return o != cond && (o.kind != passing || o.negated) })
		wait := *cond
		if cond.kind == passing {
			wait.negated, wait.result = true, cond.time
		} else {
			steps, _ := derivation(r.body, cond.vars)
			others = filter(others, func(o *condition) bool {
				return o.kind != aggregating || !o.readsClock() || slices.Contains(steps, o)
			})
			others = withoutDependents(others, r.body)
			wait.aggregate, wait.result = c.nextWait(cond.aggregate.rules[0], cond.args), len(r.source.Vars)+cond.result
			if cond.relation != nil {
				wait.relation = c.maintain(wait.aggregate, cond.args)
			}
		}
		next.rules = append(next.rules, &rule{
			scope: r.scope, args: append(slices.Clone(group), wait.result), body: append(others, &wait), onError: ignoreErrors,
		})
	}
	return next
}

// withoutDependents drops from a part of a body the conditions that need what only the rest of it binds.
func withoutDependents(part, body []*condition) []*condition {
	return filter(part, func(o *condition) bool {
		steps, _ := derivation(body, o.vars)
		return !slices.ContainsFunc(steps, func(step *condition) bool { return !slices.Contains(part, step) })
	})
}
