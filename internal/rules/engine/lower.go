package engine

import (
	"fmt"
	"slices"

	"github.com/tarski/tarski/internal/rules/check"
	"github.com/tarski/tarski/internal/value"
)

// compiler lowers a program into its Plan, one source stratum at a time. Whatever a rule needs is
// given a stratum of its own, ahead of the rule's.
type compiler struct {
	*Plan
	constants   map[value.Value]int
	projections map[string]*relation
	// own has the relations of the source stratum, until that has its place in the plan.
	own []*relation
	// postponed has rules that may read those, and so must come after.
	postponed []*rule
}

func (c *compiler) lowerStratum(source *check.Stratum) {
	for _, rel := range source.Relations {
		c.own = append(c.own, c.relations[rel.ID])
	}
	var rules []*rule
	for _, rel := range source.Relations {
		for _, r := range rel.Rules {
			rules = append(rules, c.lowerRule(r))
		}
	}
	c.addStratum(rules, source)
	c.own = nil
	for _, r := range c.postponed {
		c.addStratum([]*rule{r}, nil)
	}
	c.postponed = nil
	for _, r := range rules {
		c.lowerWaits(r)
	}
}

func (c *compiler) lowerRule(source *check.Rule) *rule {
	s := &scope{source: source, types: make([]value.Type, 2*len(source.Vars))}
	for v, variable := range source.Vars {
		s.types[v], s.types[len(source.Vars)+v] = variable.Type, value.TypeInt
	}
	body := c.lowerAtoms(source.Body)
	for _, atom := range body {
		if !c.isOwn(atom) && isExistenceTest(atom, body, source.Body) {
			c.dropWildcards(atom)
		}
	}
	return &rule{
		scope: s,
		head:  c.relations[source.Head.Relation.ID],
		args:  c.terms(source.Head.Args),
		body:  c.lowerConditions(s, body, source.Body, true),
	}
}

// isExistenceTest reports whether the other conditions that read relations have all of an atom's
// variables. A change to one of them then asks only whether there is such a row, not how many.
func isExistenceTest(atom *condition, atoms []*condition, literals []check.Literal) bool {
	others := filter(atoms, func(other *condition) bool { return other != atom })
	given, joined := varSet{}.add(varsOf(others)...), len(others) > 0
	for _, l := range literals {
		a, isAtom := l.(*check.Atom)
		if _, isAggregate := l.(*check.Aggregate); isAggregate || isAtom && a.Negated {
			given, joined = given.add(l.Needs()...), true
		}
	}
	return joined && given.hasAll(atom.vars)
}

func (c *compiler) isOwn(atom *condition) bool { return slices.Contains(c.own, atom.relation) }

func (c *compiler) lowerAtoms(literals []check.Literal) []*condition {
	var body []*condition
	for _, l := range literals {
		if a, ok := l.(*check.Atom); ok && !a.Negated {
			body = append(body, c.atom(matching, c.relations[a.Relation.ID], c.terms(a.Args)))
		}
	}
	return body
}

// lowerConditions adds to a body's positive atoms all its other literals.
func (c *compiler) lowerConditions(s *scope, body []*condition, literals []check.Literal, maintained bool) []*condition {
	aggregates := map[*condition]*check.Aggregate{}
	for _, l := range literals {
		var lowered *condition
		switch l := l.(type) {
		case *check.Atom:
			if !l.Negated {
				continue
			}
			lowered = c.atom(absent, c.relations[l.Relation.ID], c.terms(l.Args))
			c.dropWildcards(lowered)
		case *check.Compare:
			lowered = &condition{kind: comparing, compare: l, vars: l.Right.AppendVars(l.Left.AppendVars(nil))}
			c.term(l.Left.Term)
			c.term(l.Right.Term)
		case *check.Bind:
			lowered = bind(l.Var, l.Expr)
		case *check.Passed:
			at := c.term(l.Time)
			lowered = &condition{kind: passing, time: at, negated: l.Negated, vars: c.variablesIn([]int{at})}
		case *check.Aggregate:
			lowered = &condition{kind: aggregating, result: l.Result, args: l.Group, vars: l.Group}
			aggregates[lowered] = l
		}
		body = append(body, lowered)
	}
	for _, lowered := range body {
		switch {
		case lowered.kind == aggregating:
			c.lowerAggregate(s, body, lowered, aggregates[lowered])
		case lowered.kind == passing && maintained:
			c.addTimeline(s, body, lowered)
		}
	}
	return body
}

func bind(variable int, e *check.Expr) *condition {
	return &condition{kind: binding, result: variable, expr: e, vars: e.AppendVars(nil)}
}

func (c *compiler) atom(kind conditionKind, rel *relation, args []int) *condition {
	return &condition{kind: kind, relation: rel, args: args, vars: c.variablesIn(args)}
}

// dropWildcards points an atom at a projection of its relation onto the columns that it looks at.
func (c *compiler) dropWildcards(atom *condition) {
	if !slices.Contains(atom.args, wild) {
		return
	}
	// The projection's variables are numbered as the columns that it keeps.
	s, pattern := &scope{}, slices.Clone(atom.args)
	var kept, args []int
	for column, arg := range atom.args {
		if arg != wild {
			pattern[column] = len(kept)
			kept, args = append(kept, len(kept)), append(args, arg)
			s.types = append(s.types, atom.relation.types[column])
		}
	}
	name := fmt.Sprint(atom.relation.id, pattern)
	if c.projections[name] == nil {
		c.projections[name] = c.derive(s, kept, []*condition{c.atom(matching, atom.relation, pattern)}, ignoreErrors).relation
	}
	atom.relation, atom.args = c.projections[name], args
}

// derive adds a relation of the values that some variables take in a body, and returns an atom that matches it.
func (c *compiler) derive(s *scope, vars []int, body []*condition, onError errorPolicy) *condition {
	head := c.addRelation(s.typesOf(vars))
	c.addStratum([]*rule{{scope: s, head: head, args: vars, body: body, onError: onError}}, nil)
	return c.atom(matching, head, vars)
}

func (s *scope) typesOf(vars []int) []value.Type {
	types := make([]value.Type, len(vars))
	for i, v := range vars {
		types[i] = s.types[v]
	}
	return types
}

func (c *compiler) terms(terms []check.Term) []int {
	registers := make([]int, len(terms))
	for i, t := range terms {
		registers[i] = c.term(t)
	}
	return registers
}

// term returns a term's register. Given a constant that it has seen before, it changes nothing.
func (c *compiler) term(t check.Term) int {
	switch t.Kind {
	case check.Wildcard:
		return wild
	case check.Var:
		return t.Var
	}
	if _, seen := c.constants[t.Value]; !seen {
		cell := c.texts.intern(t.Value)
		if t.Value.Type() == value.TypeText {
			cell |= constantText
		}
		c.constants[t.Value], c.registers = len(c.registers), append(c.registers, cell)
	}
	return c.constants[t.Value]
}

func (p *Plan) isVariable(register int) bool { return register != wild && register < p.variables }

func (p *Plan) variablesIn(registers []int) []int {
	vars := slices.DeleteFunc(slices.Clone(registers), func(r int) bool { return !p.isVariable(r) })
	slices.Sort(vars)
	return slices.Compact(vars)
}
