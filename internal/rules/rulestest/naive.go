package rulestest

import (
	"maps"
	"slices"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/rules/check"
	"github.com/tarski/tarski/internal/value"
)

// Result is what a program means in one state.
type Result struct {
	// Facts has every relation, sorted.
	Facts Facts
	// Faults has each error once, with no word of which group an aggregate's own error is about.
	Faults []Fault
	// Waits has, in order, the times to come that some rule is waiting on.
	Waits []int64
}

// Fault is an error in a rule for the relation Head.
type Fault struct{ Head, Code, Message string }

type naive struct {
	facts Facts
	time  int64
}

// Evaluate tries every rule on every choice of rows, again and again until nothing is new.
func Evaluate(p *check.Program, state State) Result {
	n := &naive{facts: Facts{}, time: state.Time}
	for id, rows := range state.Inputs {
		n.facts[id] = slices.Clone(rows)
	}
	for _, s := range p.Strata {
		for grew := true; grew; {
			grew = false
			for _, r := range p.Rules {
				grew = r.Head.Relation.Stratum == s && n.derive(r) || grew
			}
		}
	}
	result := Result{Facts: n.facts}
	for _, rows := range n.facts {
		slices.SortFunc(rows, value.CompareRows)
	}
	for _, r := range p.Rules {
		for _, m := range n.matches(r.Body, start(r)) {
			for _, err := range m.errors {
				if f := (Fault{r.Head.Relation.Name, err.Code, err.Message}); !slices.Contains(result.Faults, f) {
					result.Faults = append(result.Faults, f)
				}
			}
		}
		result.Waits = append(result.Waits, n.waits(r.Body, start(r))...)
	}
	slices.Sort(result.Waits)
	return result
}

func (n *naive) derive(r *check.Rule) (grew bool) {
	for _, m := range n.matches(r.Body, start(r)) {
		row := value.Row{}
		for _, arg := range r.Head.Args {
			row = append(row, arg.Eval(m.values))
		}
		if id := r.Head.Relation.ID; len(m.errors) == 0 && !n.facts.Has(id, row) {
			n.facts[id], grew = append(n.facts[id], row), true
		}
	}
	return grew
}

// match is one choice of rows that no condition has ruled out so far.
type match struct {
	values []value.Value
	bound  map[int]bool
	errors []*diag.Error
}

func start(r *check.Rule) match {
	return match{values: make([]value.Value, len(r.Vars)), bound: map[int]bool{}}
}

func (m match) with(variable int, v value.Value) match {
	m.values, m.bound = slices.Clone(m.values), maps.Clone(m.bound)
	m.values[variable], m.bound[variable] = v, true
	return m
}

func (m match) erring(errs ...*diag.Error) []match {
	m.errors = slices.Concat(m.errors, errs)
	return []match{m}
}

func (m match) knows(vars []int) bool {
	return !slices.ContainsFunc(vars, func(v int) bool { return !m.bound[v] })
}

func (m match) when(holds bool) []match {
	if holds {
		return []match{m}
	}
	return nil
}

func (n *naive) matches(body []check.Literal, from match) []match {
	found := []match{from}
	for _, l := range body {
		var next []match
		for _, m := range found {
			next = append(next, n.extend(m, l)...)
		}
		found = next
	}
	return found
}

func (n *naive) extend(m match, l check.Literal) []match {
	if !m.knows(l.Needs()) {
		return []match{m}
	}
	switch l := l.(type) {
	case *check.Atom:
		if l.Negated {
			return m.when(len(n.unify(m, l)) == 0)
		}
		return n.unify(m, l)
	case *check.Compare:
		left, err := l.Left.Eval(m.values)
		if err != nil {
			return m.erring(diag.From(err))
		}
		right, err := l.Right.Eval(m.values)
		if err != nil {
			return m.erring(diag.From(err))
		}
		return m.when(l.Op.Holds(left, right))
	case *check.Bind:
		v, err := l.Expr.Eval(m.values)
		if err != nil {
			return m.erring(diag.From(err))
		}
		return []match{m.with(l.Var, v)}
	case *check.Passed:
		return m.when((l.Time.Eval(m.values).Int() <= n.time) != l.Negated)
	}
	return n.aggregate(m, l.(*check.Aggregate))
}

func (n *naive) unify(m match, atom *check.Atom) []match {
	var found []match
rows:
	for _, row := range n.facts[atom.Relation.ID] {
		next := m
		for i, arg := range atom.Args {
			if arg.Kind == check.Var && !next.bound[arg.Var] {
				next = next.with(arg.Var, row[i])
			} else if arg.Kind != check.Wildcard && arg.Eval(next.values) != row[i] {
				continue rows
			}
		}
		found = append(found, next)
	}
	return found
}

func (n *naive) aggregate(m match, a *check.Aggregate) []match {
	var members []value.Value
	var errs []*diag.Error
	for _, inner := range n.matches(a.Body, match{values: m.values, bound: m.bound}) {
		members, errs = append(members, a.Of.Eval(inner.values)), append(errs, inner.errors...)
	}
	if len(errs) > 0 {
		return m.erring(errs...)
	}
	v, ok, err := a.Func.Reduce(a.Type, members)
	if err != nil {
		return m.erring(err)
	}
	return m.with(a.Result, v).when(ok)
}
