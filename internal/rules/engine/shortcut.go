package engine

import (
	"slices"

	"github.com/tarski/tarski/internal/rules/check"
	"github.com/tarski/tarski/internal/rules/scalar"
)

// shortcuts returns the further atoms with which to plan a trigger, as one list for each variant.
//
// In `a(x), not b(x + 1)` a change to b gives x + 1, and only a scan of a would find x. So the
// pairs are kept in a relation of their own, which is an index on the expression.
func (c *compiler) shortcuts(r *rule, trigger *condition) [][]*condition {
	given := varSet{}.add(trigger.vars...)
	sources := filter(atoms(r.body), func(atom *condition) bool { return atom != trigger && !c.isOwn(atom) })
	for _, cond := range r.body {
		for _, eq := range cond.equations() {
			if !given[eq.result] || trigger.kind == passing {
				continue
			}
			steps, roots := derivation(r.body, eq.vars)
			source := atomWith(sources, roots)
			if source == nil || given.hasAll(roots) || slices.Contains(source.vars, eq.result) ||
				eq.expr.Func == nil && len(steps) == 0 ||
				slices.ContainsFunc(steps, func(s *condition) bool { return s.kind != binding || s.result == eq.result }) {
				continue
			}
			body := slices.Concat([]*condition{source}, steps, []*condition{eq})
			shortcuts := [][]*condition{{c.derive(r.scope, append([]int{eq.result}, source.vars...), body, ignoreErrors)}}
			// A comparison that errs rules out no row of the trigger, so each one makes a fault.
			if cond.kind == comparing && len(filter(body, (*condition).certain)) < len(body) {
				shortcuts = append(shortcuts, []*condition{c.derive(r.scope, source.vars, body, onlyErrors)})
			}
			return shortcuts
		}
	}
	return [][]*condition{nil}
}

// equations returns the ways to read a condition as giving a variable its value.
func (c *condition) equations() []*condition {
	if c.kind == binding {
		return []*condition{c}
	}
	if c.kind != comparing || c.compare.Op != scalar.Equal {
		return nil
	}
	var equations []*condition
	for _, sides := range [][2]*check.Expr{{c.compare.Left, c.compare.Right}, {c.compare.Right, c.compare.Left}} {
		if variable := sides[0]; variable.Func == nil && variable.Term.Kind == check.Var {
			equations = append(equations, bind(variable.Term.Var, sides[1]))
		}
	}
	return equations
}
