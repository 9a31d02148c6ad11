package engine

import (
	"maps"
	"slices"
	"sync"

	"github.com/tarski/tarski/internal/value"
)

// orderer chooses the order of a rule's conditions, and makes a chain of steps of them.
type orderer struct {
	*compiler
	stratum *stratum
	rule    *rule
	bound   varSet
	pending []viewed
	// erred is true in a chain that carries on after an error.
	erred bool
	// noteScans is true in the main chain for each row of a recursion.
	noteScans bool
}

func (o *orderer) chain() step {
	i, as := o.choose()
	if as == nil {
		return o.end()
	}
	if o.noteScans && as.kind == matching && o.score(as)[0] == 0 && len(as.vars) > 0 {
		// Nothing leads to any atom that is left. Which goes first is arbitrary, so all are noted.
		for _, p := range o.pending {
			if p.kind == matching {
				o.stratum.scanned = append(o.stratum.scanned, p.relation)
			}
		}
	}
	view := o.pending[i].view
	o.pending = slices.Delete(slices.Clone(o.pending), i, i+1)
	switch as.kind {
	case matching:
		s := &joinStep{relation: as.relation, view: view, ranked: o.stratum.owns(as), pattern: o.pattern(as.args)}
		s.next = o.chain()
		return s
	case absent:
		return &absentStep{relation: as.relation, view: view, key: as.args, next: o.chain()}
	case passing:
		return &passedStep{time: as.time, negated: as.negated, view: view, next: o.chain()}
	case comparing:
		return o.compare(as)
	}
	result := assignment{register: as.result, isText: o.rule.types[as.result] == value.TypeText, given: o.bound[as.result]}
	result.rescue = o.rescue(result.given)
	o.bound.add(as.result)
	result.next = o.chain()
	switch {
	case as.kind == binding:
		return &bindStep{assignment: result, inputs: o.inputs(as), expr: as.expr}
	case as.relation != nil:
		return &groupStep{assignment: result, relation: as.relation, view: view, key: as.args}
	}
	s := &rescanStep{assignment: result, aggregate: as.aggregate, key: as.args}
	for _, r := range as.aggregate.rules {
		inner := *o
		inner.rule, inner.bound, inner.pending = r, varSet{}.add(as.args...), seenAs(r.body, current)
		inner.erred = false
		s.bodies = append(s.bodies, inner.chain())
	}
	return s
}

// choose returns the next condition, and the form in which to evaluate it: first what can only
// narrow the search, then what gives one value, then the atom about which most is known.
func (o *orderer) choose() (int, *condition) {
	for _, kinds := range [][]conditionKind{{comparing, passing}, {matching, absent}, {binding, aggregating}} {
		for i, p := range o.pending {
			if slices.Contains(kinds, p.kind) && o.bound.hasAll(p.vars) {
				return i, p.condition
			}
		}
	}
	best, bestScore := -1, []int(nil)
	for i, p := range o.pending {
		for _, eq := range p.equations() {
			if o.bound.hasAll(eq.vars) && slices.ContainsFunc(o.pending, func(atom viewed) bool {
				return atom.kind == matching && slices.Contains(atom.vars, eq.result)
			}) {
				return i, eq
			}
		}
		if p.kind != matching {
			continue
		}
		if score := o.score(p.condition); slices.Compare(score, bestScore) > 0 {
			best, bestScore = i, score
		}
	}
	if best < 0 {
		return 0, nil
	}
	return best, o.pending[best].condition
}

// score is how many of an atom's columns have bound variables, and how many have constants.
func (o *orderer) score(atom *condition) []int {
	score := make([]int, 2)
	for _, arg := range atom.args {
		if o.bound[arg] {
			score[0]++
		} else if o.known(arg) {
			score[1]++
		}
	}
	return score
}

func (o *orderer) known(register int) bool {
	return register != wild && (o.bound[register] || !o.isVariable(register))
}

// pattern sorts out an atom's columns, and takes its variables as bound from here on.
func (o *orderer) pattern(args []int) pattern {
	var p pattern
	for column, arg := range args {
		switch {
		case arg == wild:
		case o.known(arg):
			p.columns, p.key = append(p.columns, column), append(p.key, arg)
		case slices.Contains(args[:column], arg):
			p.repeats = append(p.repeats, transfer{column, arg})
		default:
			p.loads = append(p.loads, transfer{column, arg})
		}
	}
	o.bound.add(o.variablesIn(args)...)
	return p
}

func (o *orderer) compare(c *condition) step {
	left, right := c.compare.Left, c.compare.Right
	if left.Func == nil && right.Func == nil {
		return &termStep{op: c.compare.Op, typ: left.Type, left: o.term(left.Term), right: o.term(right.Term), next: o.chain()}
	}
	s := &compareStep{compare: c.compare, inputs: o.inputs(c), rescue: o.rescue(false)}
	s.next = o.chain()
	return s
}

func (o *orderer) inputs(c *condition) inputs { return inputs{vars: c.vars, types: o.rule.types} }

// rescue returns the chain for when the condition just chosen errs: all else that can be evaluated
// without it, since any of that may yet rule the match out. A rule has too many such chains to plan
// them all ahead. If the trigger took the condition's result as given, the error refutes that.
func (o *orderer) rescue(given bool) rescue {
	rest := *o
	rest.bound, rest.erred, rest.noteScans = maps.Clone(o.bound), true, false
	return sync.OnceValue(func() step {
		if given {
			return deadEnd{}
		}
		return rest.chain()
	})
}

// end returns the step for a match that nothing has ruled out.
func (o *orderer) end() step {
	r := o.rule
	unconfirmed := slices.ContainsFunc(o.pending, func(p viewed) bool { return p.binds() && o.bound[p.result] })
	faulty := o.erred && r.onError == reportErrors
	switch {
	case unconfirmed, r.onError == onlyErrors && !o.erred, !faulty && !o.bound.hasAll(o.variablesIn(r.args)):
		return deadEnd{}
	case r.head == nil:
		return &collectSink{register: r.args[len(r.args)-1], faulty: faulty}
	case r.head.aggregate != nil:
		return &memberSink{groups: r.head, key: r.args[:len(r.args)-1], register: r.args[len(r.args)-1], faulty: faulty}
	case faulty:
		return &faultSink{head: r.source.Head.Relation}
	case o.stratum.recursive():
		return &roundSink{relation: r.head, head: slices.Index(o.stratum.heads, r.head), args: r.args, madeTexts: madeTexts(r)}
	}
	return &rowSink{relation: r.head, args: r.args}
}
