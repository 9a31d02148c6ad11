package check

import (
	"cmp"
	"slices"
)

func variablesOf(terms ...Term) []int {
	var vars []int
	for _, t := range terms {
		if t.Kind == Var && !slices.Contains(vars, t.Var) {
			vars = append(vars, t.Var)
		}
	}
	return vars
}

// Gives returns the variables that have values after a literal, whether or not they did before.
func Gives(l Literal) []int {
	switch l := l.(type) {
	case *Atom:
		return variablesOf(l.Args...)
	case *Bind:
		return []int{l.Var}
	case *Aggregate:
		return []int{l.Result}
	}
	return nil
}

// ordered returns the scope's literals in the order that Rule.Body promises, or none if the rule
// has an error.
func (s *scope) ordered() []Literal {
	if s.failed {
		return nil
	}
	slices.SortStableFunc(s.literals, func(a, b Literal) int {
		p, q := a.Source().Pos, b.Source().Pos
		return cmp.Or(cmp.Compare(p.Line, q.Line), cmp.Compare(p.Col, q.Col))
	})
	has := make([]bool, len(s.rule.Vars))
	for _, v := range s.group {
		has[v] = true
	}
	isJoin := func(l Literal) bool {
		a, ok := l.(*Atom)
		return ok && !a.Negated
	}
	isReady := func(l Literal) bool {
		return !isJoin(l) && !slices.ContainsFunc(l.Needs(), func(v int) bool { return !has[v] })
	}
	var body []Literal
	for {
		i := slices.IndexFunc(s.literals, isReady)
		if i < 0 {
			i = slices.IndexFunc(s.literals, isJoin)
		}
		if i < 0 {
			return body
		}
		for _, v := range Gives(s.literals[i]) {
			has[v] = true
		}
		body = append(body, s.literals[i])
		s.literals = slices.Delete(s.literals, i, i+1)
	}
}
