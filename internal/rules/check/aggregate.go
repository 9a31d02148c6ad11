package check

import (
	"slices"

	"github.com/tarski/tarski/internal/rules/scalar"
	"github.com/tarski/tarski/internal/rules/syntax"
	"github.com/tarski/tarski/internal/value"
)

// aggregate adds an Aggregate as the scope's last literal, and returns its result, which is the
// rule's last variable.
func (s *scope) aggregate(e *syntax.Expr) *Expr {
	inner := &scope{draft: s.draft, outer: s, vars: map[string]*variable{}}
	inner.introduce(e.Args, e.Body)
	inner.conditions(e.Body)
	f, of := inner.aggregated(e)
	if of == nil {
		return nil
	}
	a := &Aggregate{Func: f, Of: inner.term(of), Type: of.Type}
	a.Body, a.Group = inner.ordered(), inner.group
	a.Origin = Origin{Span: e.Span, needs: a.Group}
	a.Implied = slices.ContainsFunc(s.implied, func(c *syntax.Condition) bool { return c.Left == e })
	t := of.Type
	if f == scalar.List {
		t = value.TypeText
	}
	result := s.hidden(t, e.Span)
	a.Result = result.Term.Var
	s.literals = append(s.literals, a)
	return result
}

// aggregated returns the aggregator and what it takes from each match, which is nil after an error.
func (s *scope) aggregated(e *syntax.Expr) (scalar.Aggregator, *Expr) {
	f, known := scalar.ParseAggregator(e.Name)
	switch {
	case !known:
		s.errorf(e.Span, "rules.function.unknown", "no aggregate %q", e.Name).WithHint("the aggregates are count, sum, min, max and list")
		return f, nil
	case f == scalar.Count && len(e.Args) == 0:
		return f, constant(e.Span, value.Int(1))
	case f == scalar.Count:
		s.errorf(e.Span, "rules.function.arity", "count takes no value").
			WithHint("write count : { ... }; to count distinct values, give them a relation of their own")
		return f, nil
	case len(e.Args) == 0:
		s.errorf(e.Span, "rules.function.arity", "%s needs a value", f).WithHint("write %s x : { ... }", f)
		return f, nil
	}
	of := s.expr(e.Args[0], inExpression)
	if of != nil && of.Term.Kind == Var && slices.Contains(s.group, of.Term.Var) && s.matchesDirectly(e.Body, e.Args[0].Name) {
		// The match keeps only rows that equal the outer value, so a cap over them would leak.
		syntax.Report(&s.program.Warnings, of.Errorf("rules.aggregate.shared", "%q is also used outside the braces, so %s sees only rows with that one value", of.Text, f)).
			WithHint("to take every row, give it another name inside the braces")
	}
	switch {
	case of == nil:
	case f == scalar.Sum && of.Type == value.TypeText, f != scalar.List && of.Type == value.TypeBool:
		s.errorf(of.Span, "rules.type.mismatch", "%s does not take %s", f, of.Type).WithHint("%s", conversionHint(of, value.TypeInt))
	default:
		return f, of
	}
	return f, nil
}

// matchesDirectly reports whether a positive match of the body has the name as a column.
func (s *scope) matchesDirectly(body []*syntax.Condition, name string) bool {
	return slices.ContainsFunc(body, func(c *syntax.Condition) bool {
		return slices.ContainsFunc(c.Left.Args, isName(name)) && s.isMatch(c) && !c.Negated
	})
}

func isName(name string) func(*syntax.Expr) bool {
	return func(e *syntax.Expr) bool { return e.Kind == syntax.Name && e.Name == name }
}

// impliedGroups makes `total(c, n) :- n = sum x : { order(c, x) }` mean what it does in SQL: one
// result for each c that has a match. Where nothing but one aggregate can give a variable its
// value, it returns the conditions that do so outside it: `order(c, _), count : { ... } > 0`.
func (s *scope) impliedGroups(body []*syntax.Condition) []*syntax.Condition {
	aggregates := outermostAggregates(s.head.Args, body)
	var implied []*syntax.Condition
	for _, a := range aggregates {
		matches := s.groupMatches(a, func(name string) bool {
			return s.vars[name] != nil && !s.matchesDirectly(body, name) &&
				!slices.ContainsFunc(s.open(body), func(b binding) bool { return b.name.Name == name }) &&
				!slices.ContainsFunc(aggregates, func(other *syntax.Expr) bool { return other != a && s.mentions(other, name) })
		})
		implied = append(implied, matches...)
		if len(matches) > 0 {
			implied = append(implied, &syntax.Condition{
				Span:  a.Span,
				Left:  &syntax.Expr{Span: a.Span, Kind: syntax.Aggregate, Name: "count", Body: a.Body},
				Op:    ">",
				Right: &syntax.Expr{Span: a.Span, Value: value.Int(0)},
			})
		}
	}
	return implied
}

// groupMatches returns the aggregate's positive matches that have a wanted variable as a column,
// with a wildcard for every other column.
func (s *scope) groupMatches(a *syntax.Expr, wanted func(name string) bool) []*syntax.Condition {
	var matches []*syntax.Condition
	for _, c := range a.Body {
		if !s.isMatch(c) || c.Negated {
			continue
		}
		match, useful := *c.Left, false
		match.Args = slices.Clone(match.Args)
		for i, arg := range match.Args {
			if arg.Kind == syntax.Name && wanted(arg.Name) {
				useful = true
			} else {
				match.Args[i] = &syntax.Expr{Span: arg.Span, Kind: syntax.Wildcard}
			}
		}
		if useful {
			matches = append(matches, &syntax.Condition{Span: c.Span, Left: &match})
		}
	}
	return matches
}

func (s *scope) mentions(e *syntax.Expr, name string) bool {
	found := false
	s.walk(e, func(e *syntax.Expr) { found = found || isName(name)(e) })
	return found
}

func outermostAggregates(values []*syntax.Expr, body []*syntax.Condition) []*syntax.Expr {
	values = slices.Clone(values)
	for _, c := range body {
		values = append(values, c.Left, c.Right)
	}
	var found []*syntax.Expr
	for _, e := range values {
		if e != nil && e.Kind == syntax.Aggregate {
			found = append(found, e)
		} else if e != nil {
			found = append(found, outermostAggregates(e.Args, nil)...)
		}
	}
	return found
}
