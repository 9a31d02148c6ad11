package check

import (
	"cmp"
	"slices"

	"github.com/tarski/tarski/internal/rules/scalar"
	"github.com/tarski/tarski/internal/rules/syntax"
	"github.com/tarski/tarski/internal/value"
)

// conditions turns a body into literals. Values flow from positive matches through = to all the
// rest, so it takes them in that order, whatever order they were written in.
func (s *scope) conditions(body []*syntax.Condition) {
	var computed []computedColumn
	var rest []*syntax.Condition
	for _, c := range body {
		if s.isMatch(c) && !c.Negated {
			computed = append(computed, s.match(c)...)
		} else {
			rest = append(rest, c)
		}
	}
	rest = s.bindings(rest)
	for _, c := range rest {
		s.test(c)
	}
	for _, c := range computed {
		if e := s.column(c.arg, c.relation, c.index, inExpression); e != nil {
			s.compare(Origin{Span: c.arg.Span, Implied: true}, scalar.Equal, c.found, e)
		}
	}
}

// isMatch reports whether a condition names a relation, rather than a function or a bool variable.
func (s *scope) isMatch(c *syntax.Condition) bool {
	r := s.program.Relation(c.Left.Name)
	switch {
	case c.Op != "":
		return false
	case c.Left.Kind == syntax.Name:
		return r != nil && len(r.Columns) == 0 || s.find(c.Left.Name) == nil
	case c.Left.Kind == syntax.Call && c.Left.Name != "passed":
		overloads := scalar.Overloads(c.Left.Name)
		return r != nil || len(overloads) == 0 || overloads[0].Result != value.TypeBool
	}
	return false
}

// computedColumn is an expression in a positive match, to be compared with what the match found.
type computedColumn struct {
	arg      *syntax.Expr
	relation *Relation
	index    int
	found    *Expr
}

func (s *scope) read(c *syntax.Condition) *Relation {
	r := s.resolve(c.Left)
	if r != nil {
		r.Read = true
		s.uses = append(s.uses, use{Span: c.Span, relation: r, negated: c.Negated, aggregated: s.outer != nil})
	}
	return r
}

func (s *scope) match(c *syntax.Condition) (computed []computedColumn) {
	r := s.read(c)
	if !s.fits(c.Left, r) {
		s.failed = true
		for _, arg := range c.Left.Args {
			if s.lacksValue(arg) {
				s.vars[arg.Name].state = spoilt
			}
		}
		return nil
	}
	atom := &Atom{Origin: Origin{Span: c.Span, Implied: slices.Contains(s.implied, c)}, Relation: r, Args: make([]Term, len(r.Columns))}
	for i, arg := range c.Left.Args {
		if s.lacksValue(arg) {
			s.bind(s.vars[arg.Name], r.Columns[i].Type, arg.Span)
		}
		switch arg.Kind {
		case syntax.Wildcard:
		case syntax.Name, syntax.Constant:
			atom.Args[i] = s.term(s.column(arg, r, i, inExpression))
		default:
			found := s.hidden(r.Columns[i].Type, arg.Span)
			atom.Args[i] = found.Term
			computed = append(computed, computedColumn{arg, r, i, found})
		}
	}
	s.literals = append(s.literals, atom)
	return computed
}

// binding is one way to read an =.
type binding struct {
	condition    *syntax.Condition
	name, source *syntax.Expr
}

// open returns the readings of conditions that would give a variable its value.
func (s *scope) open(conditions []*syntax.Condition) []binding {
	var open []binding
	for _, c := range conditions {
		if c.Op == "=" && !c.Negated {
			open = append(open, binding{c, c.Left, c.Right}, binding{c, c.Right, c.Left})
		}
	}
	return slices.DeleteFunc(open, func(b binding) bool { return !s.lacksValue(b.name) })
}

// bindings lowers each = that gives a variable its value, and returns the other conditions.
func (s *scope) bindings(conditions []*syntax.Condition) []*syntax.Condition {
	for {
		ready := slices.DeleteFunc(s.open(conditions), func(b binding) bool { return !s.known(b.source) })
		if len(ready) == 0 {
			break
		}
		// Of two that could bind one variable, the other becomes a test. Their text decides
		// which, since their order must not.
		slices.SortStableFunc(ready, func(a, b binding) int { return cmp.Compare(a.source.Text, b.source.Text) })
		for _, b := range ready {
			if s.lacksValue(b.name) {
				s.assign(b)
				conditions = slices.DeleteFunc(conditions, func(c *syntax.Condition) bool { return c == b.condition })
			}
		}
	}
	for _, b := range s.open(conditions) {
		s.vars[b.name.Name].state = awaited
	}
	return conditions
}

func (s *scope) assign(b binding) {
	v := s.vars[b.name.Name]
	e := s.expr(b.source, inExpression)
	if e == nil {
		v.state = spoilt
		return
	}
	s.bind(v, e.Type, b.name.Span)
	if b.source.Kind == syntax.Aggregate {
		a := s.literals[len(s.literals)-1].(*Aggregate)
		s.rule.Vars = slices.Delete(s.rule.Vars, a.Result, a.Result+1)
		a.Span, a.Result = b.condition.Span, v.id
		return
	}
	s.literals = append(s.literals, &Bind{Origin: Origin{Span: b.condition.Span, needs: e.AppendVars(nil)}, Var: v.id, Expr: e})
}

// test lowers a condition that gives no variable a value.
func (s *scope) test(c *syntax.Condition) {
	origin := Origin{Span: c.Span, Implied: slices.Contains(s.implied, c)}
	switch {
	case s.isMatch(c):
		r := s.read(c)
		args := s.terms(c.Left, r, underNot)
		origin.needs = variablesOf(args...)
		s.literals = append(s.literals, &Atom{Origin: origin, Relation: r, Args: args, Negated: true})
	case c.Op != "":
		s.comparison(origin, c)
	case c.Left.Kind == syntax.Call && c.Left.Name == "passed":
		if len(c.Left.Args) != 1 {
			s.errorf(c.Left.Span, "rules.function.arity", "passed takes one time, in Unix milliseconds")
			return
		}
		time := s.term(s.convert(s.expr(c.Left.Args[0], inExpression), value.TypeInt, "the time in passed"))
		origin.needs = variablesOf(time)
		s.literals = append(s.literals, &Passed{Origin: origin, Time: time, Negated: c.Negated})
	default:
		e := s.expr(c.Left, inExpression)
		if e != nil && e.Type != value.TypeBool {
			s.errorf(e.Span, "rules.type.mismatch", "a condition must be true or false, but %s is %s", brief(e.Span), e.Type).WithHint("compare it with something")
		} else if e != nil {
			s.compare(origin, scalar.Equal, e, constant(c.Span, value.Bool(!c.Negated)))
		}
	}
}

func (s *scope) comparison(origin Origin, c *syntax.Condition) {
	where := inExpression
	if c.Op == "==" && !c.Negated {
		where = inEquality
	}
	left, right := s.expr(c.Left, where), s.expr(c.Right, where)
	if left == nil || right == nil {
		return
	}
	op, _ := scalar.ParseComparison(c.Op) // an = that binds nothing is Equal
	if c.Negated {
		op = op.Opposite()
	}
	left, right = widen(left, right.Type), widen(right, left.Type)
	switch {
	case left.Type != right.Type:
		s.errorf(c.Span, "rules.type.mismatch", "cannot compare %s, which is %s, with %s, which is %s", brief(left.Span), left.Type, brief(right.Span), right.Type).
			WithHint("%s", comparisonHint(left, right))
	case left.Type == value.TypeBool && op != scalar.Equal && op != scalar.NotEqual:
		s.errorf(c.Span, "rules.type.mismatch", "bool values have no order").WithHint("use == or !=")
	default:
		s.compare(origin, op, left, right)
	}
}

func (s *scope) compare(origin Origin, op scalar.Comparison, left, right *Expr) {
	origin.needs = right.AppendVars(left.AppendVars(nil))
	s.literals = append(s.literals, &Compare{Origin: origin, Op: op, Left: left, Right: right})
}

// terms lowers the arguments of a head or a negated match. r is nil if it did not resolve.
func (s *scope) terms(match *syntax.Expr, r *Relation, where place) []Term {
	if !s.fits(match, r) {
		s.failed = true
		return nil
	}
	terms := make([]Term, len(match.Args))
	for i, arg := range match.Args {
		if arg.Kind != syntax.Wildcard || where == inHead {
			terms[i] = s.term(s.column(arg, r, i, where))
		}
	}
	return terms
}

// term returns e as a term, binding a hidden variable to it if it is more than one.
func (s *scope) term(e *Expr) Term {
	if e == nil {
		return Term{}
	}
	if e.Func == nil {
		return e.Term
	}
	t := s.hidden(e.Type, e.Span).Term
	s.literals = append(s.literals, &Bind{Origin: Origin{Span: e.Span, Implied: true, needs: e.AppendVars(nil)}, Var: t.Var, Expr: e})
	return t
}
