package engine

import (
	"slices"

	"github.com/tarski/tarski/internal/rules/check"
	"github.com/tarski/tarski/internal/value"
)

// wild stands in place of a register for a column that is not looked at.
const wild = -1

// rule is a lowered rule. Its terms are registers: a variable's own number, or that of a constant.
type rule struct {
	*scope
	// head is nil for the body of an aggregate that is not maintained.
	head *relation
	// args is the head's columns. For an aggregate it is the group's key, and then the member.
	args []int
	// body has the positive atoms first, and every other condition after those that it needs.
	body    []*condition
	onError errorPolicy
}

// scope is what the rules lowered from one source rule share.
type scope struct {
	source *check.Rule
	types  []value.Type
}

// errorPolicy says what comes of a match in which a condition errs, and none fails.
type errorPolicy uint8

const (
	// reportErrors makes it a fault.
	reportErrors errorPolicy = iota
	// ignoreErrors derives the head all the same, if it has a value for every column.
	ignoreErrors
	// onlyErrors derives the head from such matches alone.
	onlyErrors
)

type conditionKind uint8

const (
	matching conditionKind = iota
	absent
	comparing
	binding
	passing
	aggregating
)

// condition is a lowered literal. The rules of one scope share them.
type condition struct {
	kind conditionKind
	// relation is what is matched or absent; the groups of an aggregate, if it is maintained; or
	// the timeline of a passed. args has a register for each of its columns.
	relation *relation
	args     []int
	// vars has the variables that a positive atom binds, or that any other condition needs.
	vars []int
	// result is what a binding or an aggregate binds.
	result int

	compare   *check.Compare
	expr      *check.Expr
	aggregate *aggregate
	// time and negated are for passed.
	time    int
	negated bool
}

func (c *condition) binds() bool { return c.kind == binding || c.kind == aggregating }

func fallible(e *check.Expr) bool {
	return e.Func != nil && (e.Func.Fallible || slices.ContainsFunc(e.Args, fallible))
}

// certain reports whether the condition can neither err nor change with time alone.
func (c *condition) certain() bool {
	switch c.kind {
	case comparing:
		return !fallible(c.compare.Left) && !fallible(c.compare.Right)
	case binding:
		return !fallible(c.expr)
	}
	return c.kind == matching || c.kind == absent
}

// varSet is a set of variables.
type varSet map[int]bool

func (s varSet) add(vars ...int) varSet {
	for _, v := range vars {
		s[v] = true
	}
	return s
}

func (s varSet) hasAll(vars []int) bool {
	return !slices.ContainsFunc(vars, func(v int) bool { return !s[v] })
}

func filter(body []*condition, keep func(*condition) bool) []*condition {
	return slices.DeleteFunc(slices.Clone(body), func(c *condition) bool { return !keep(c) })
}

func atoms(body []*condition) []*condition {
	return filter(body, func(c *condition) bool { return c.kind == matching })
}

// evaluable returns the conditions that have what they need from the others, and all that they bind.
func evaluable(body []*condition) ([]*condition, varSet) {
	bound := varSet{}
	return filter(body, func(c *condition) bool {
		if c.kind == matching {
			bound.add(c.vars...)
		}
		ready := bound.hasAll(c.vars)
		if ready && c.binds() {
			bound.add(c.result)
		}
		return ready
	}), bound
}

// derivation returns the bindings and aggregates that lead to some variables, in order, and the
// variables that those start from.
func derivation(body []*condition, vars []int) (steps []*condition, roots []int) {
	needed := varSet{}.add(vars...)
	for _, c := range slices.Backward(body) {
		if c.binds() && needed[c.result] {
			delete(needed, c.result)
			needed.add(c.vars...)
			steps = append(steps, c)
		}
	}
	for v := range needed {
		roots = append(roots, v)
	}
	slices.Reverse(steps)
	return steps, roots
}

// varsOf returns the variables of some conditions, each once.
func varsOf(body []*condition) []int {
	var vars []int
	for _, c := range body {
		vars = append(vars, c.vars...)
	}
	slices.Sort(vars)
	return slices.Compact(vars)
}
