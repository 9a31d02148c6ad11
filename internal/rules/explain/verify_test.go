package explain_test

import (
	"maps"
	"slices"

	"github.com/tarski/tarski/internal/rules/check"
	"github.com/tarski/tarski/internal/rules/explain"
	"github.com/tarski/tarski/internal/value"
)

// This file checks a proof from its nodes, the program and the stored rows. It shares no code with
// the search, and answers each not and each aggregate by reading whole relations.

type verifier struct {
	world
	nodes []explain.Node
}

// bindings has a rule's variables. One that is missing is unbound, or erred.
type bindings map[int]value.Value

func (w world) verify(proof *explain.Proof, r *check.Relation, row value.Row) {
	v := verifier{w, proof.Nodes}
	v.require(v.nodes[0].Relation == r.Name && slices.Equal(v.nodes[0].Row, row), v.nodes[0], "is not the fact asked about")
	parents := make([]int, len(v.nodes))
	for _, n := range v.nodes {
		for _, child := range n.Children {
			parents[child]++
		}
	}
	v.require(parents[0] == 0, v.nodes[0], "rests on itself")
	// Taking a node only after all its parents reaches every node just if there is no cycle.
	taken := []int{0}
	for i := 0; i < len(taken); i++ {
		n := v.nodes[taken[i]]
		v.node(n)
		for _, child := range n.Children {
			if parents[child]--; parents[child] == 0 {
				taken = append(taken, child)
			}
		}
	}
	v.require(len(taken) == len(v.nodes), v.nodes[0], "has a cycle or a stray node")
}

func (v verifier) require(ok bool, n explain.Node, complaint string) {
	if !ok {
		v.Fatalf("%s %s, in\n%s", n.Text, complaint, &explain.Proof{Nodes: v.nodes})
	}
}

func (v verifier) node(n explain.Node) {
	r := v.program.Relation(n.Relation)
	switch n.Kind {
	case explain.Stored:
		v.require(!r.Derived && v.db.Contains(r, n.Row), n, "was not stored")
	case explain.Derived:
		rule := r.Rules[slices.IndexFunc(r.Rules, func(rule *check.Rule) bool { return rule.Pos == n.Rule.Pos })]
		b := bindings{}
		v.body(n, rule.Body, n.Children, b)
		v.require(b.unify(rule.Head, n.Row), n, "is not the head of its rule")
	}
}

// body requires that the children are one match of the body.
func (v verifier) body(parent explain.Node, body []check.Literal, children []int, b bindings) {
	next := func() explain.Node {
		v.require(len(children) > 0, parent, "lacks a child")
		n := v.nodes[children[0]]
		children = children[1:]
		return n
	}
	for _, l := range body {
		if a, ok := l.(*check.Atom); ok && !a.Negated {
			n := next()
			v.require((n.Kind == explain.Stored || n.Kind == explain.Derived) && n.Relation == a.Relation.Name && b.unify(a, n.Row), n, "does not match")
			continue
		}
		v.require(v.test(l, b) == holds, parent, "fails at "+l.Source().Text)
		if l.IsImplied() {
			continue
		}
		n := next()
		a, aggregate := l.(*check.Aggregate)
		v.require(n.Condition != nil && n.Condition.Pos == l.Source().Pos && aggregate == (n.Kind == explain.Aggregate), n, "is not "+l.Source().Text)
		if aggregate {
			v.members(n, a, b)
		}
	}
	v.require(len(children) == 0, parent, "has a child too many")
}

func (v verifier) members(n explain.Node, a *check.Aggregate, b bindings) {
	values, _ := v.matches(a, a.Body, b, false)
	v.require(len(n.Children)+n.Omitted == len(values), n, "miscounts its members")
	for _, child := range n.Children {
		children := []int{child}
		if v.nodes[child].Kind == explain.Member {
			children = v.nodes[child].Children
		}
		v.body(n, a.Body, children, maps.Clone(b))
	}
}

func (b bindings) unify(a *check.Atom, row value.Row) bool {
	for i, t := range a.Args {
		if _, bound := b[t.Var]; t.Kind == check.Var && !bound {
			b[t.Var] = row[i]
		}
		if t.Kind != check.Wildcard && b.term(t) != row[i] {
			return false
		}
	}
	return true
}

func (b bindings) term(t check.Term) value.Value {
	if t.Kind == check.Var {
		return b[t.Var]
	}
	return t.Value
}

func (b bindings) eval(e *check.Expr) (value.Value, bool) {
	if e.Func == nil {
		return b.term(e.Term), true
	}
	x, okX := b.eval(e.Args[0])
	y, okY := b.eval(e.Args[len(e.Args)-1])
	if !okX || !okY {
		return x, false
	}
	result, err := e.Func.Apply(x, y)
	return result, err == nil
}

type verdict int

const (
	fails verdict = iota
	holds
	errs
)

func verdictOf(computed, ok bool) verdict {
	switch {
	case !computed:
		return errs
	case ok:
		return holds
	}
	return fails
}

func (v verifier) test(l check.Literal, b bindings) verdict {
	for _, needed := range l.Needs() {
		if _, bound := b[needed]; !bound {
			return errs
		}
	}
	switch l := l.(type) {
	case *check.Atom:
		return verdictOf(true, !slices.ContainsFunc(slices.Collect(v.db.Rows(l.Relation)), func(row value.Row) bool { return b.unify(l, row) }))
	case *check.Passed:
		return verdictOf(true, (b.term(l.Time).Int() <= v.db.Time()) != l.Negated)
	case *check.Compare:
		x, okX := b.eval(l.Left)
		y, okY := b.eval(l.Right)
		return verdictOf(okX && okY, l.Op.Holds(x, y))
	case *check.Bind:
		x, ok := b.eval(l.Expr)
		if ok {
			b[l.Var] = x
		}
		return verdictOf(ok, true)
	}
	a := l.(*check.Aggregate)
	values, faulty := v.matches(a, a.Body, b, false)
	if faulty {
		return errs
	}
	x, ok, err := a.Func.Reduce(a.Type, values)
	if ok {
		b[a.Result] = x
	}
	return verdictOf(err == nil, ok)
}

// matches returns an aggregate's value for each match of the rest of its body, and whether one has a fault.
func (v verifier) matches(a *check.Aggregate, rest []check.Literal, b bindings, erred bool) (values []value.Value, faulty bool) {
	if len(rest) == 0 {
		return []value.Value{b.term(a.Of)}, erred
	}
	if atom, ok := rest[0].(*check.Atom); ok && !atom.Negated {
		for row := range v.db.Rows(atom.Relation) {
			if b := maps.Clone(b); b.unify(atom, row) {
				more, fault := v.matches(a, rest[1:], b, erred)
				values, faulty = append(values, more...), faulty || fault
			}
		}
		return values, faulty
	}
	b = maps.Clone(b)
	if verdict := v.test(rest[0], b); verdict != fails {
		return v.matches(a, rest[1:], b, erred || verdict == errs)
	}
	return nil, false
}
