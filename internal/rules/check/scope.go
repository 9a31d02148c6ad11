package check

import (
	"maps"
	"slices"
	"strings"

	"github.com/tarski/tarski/internal/rules/syntax"
	"github.com/tarski/tarski/internal/value"
)

// draft is a rule while it is being checked.
type draft struct {
	*checker
	rule *Rule
	head *syntax.Expr
	uses []use
	// implied has the conditions that impliedGroups added.
	implied []*syntax.Condition
	// circular is a use of a variable whose = could not be evaluated. That is usually the echo of
	// another error, so it is reported only if the rule has none.
	circular *syntax.Expr
	failed   bool
}

// scope is one body, of a rule or of an aggregate, and the variables that belong to it.
type scope struct {
	*draft
	outer    *scope
	vars     map[string]*variable
	literals []Literal
	// group has the variables of outer scopes that this one uses.
	group []int
}

type variable struct {
	id    int
	state state
	// source is where it got its type.
	source syntax.Span
}

type state uint8

const (
	unbound state = iota
	// awaited is unbound, though it is one side of an =.
	awaited
	bound
	// spoilt has no type because of an error that was reported.
	spoilt
)

// place is where a value is needed, which decides what to say when a variable there has none.
type place uint8

const (
	inExpression place = iota
	inHead
	underNot
	inEquality
	inAggregate
)

func (d *draft) errorf(at syntax.Span, code, format string, args ...any) syntax.Reported {
	d.failed = true
	return d.checker.errorf(at, code, format, args...)
}

// openRule checks a body and returns its scope, in which the head is checked next.
func (c *checker) openRule(span syntax.Span, head *syntax.Expr, body []*syntax.Condition) *scope {
	s := &scope{draft: &draft{checker: c, rule: &Rule{Span: span}, head: head}, vars: map[string]*variable{}}
	s.introduce(head.Args, body)
	s.implied = s.impliedGroups(body)
	s.conditions(slices.Concat(body, s.implied))
	return s
}

// finish adds the rule to the program, unless it has no head.
func (s *scope) finish(head *Relation, args []Term) {
	if s.circular != nil && !s.failed {
		s.errorf(s.circular.Span, "rules.variable.unsafe", "%q has no value: the = that would give it one needs a variable that has none", s.circular.Name).
			WithHint("one side of an = must be known from the other conditions")
	}
	if head == nil {
		return
	}
	r := s.rule
	r.ID = len(s.program.Rules)
	r.Head = &Atom{Origin: Origin{Span: s.head.Span}, Relation: head, Args: args}
	r.Body = s.ordered()
	for _, u := range s.uses {
		if !slices.Contains(r.reads, u.relation) {
			r.reads = append(r.reads, u.relation)
		}
	}
	s.program.Rules = append(s.program.Rules, r)
	s.checker.uses[head] = append(s.checker.uses[head], s.uses...)
	head.Rules, head.Derived = append(head.Rules, r), true
}

// introduce gives the scope every name that is used outside its aggregates and is not an outer
// variable. So two aggregates may use one name without sharing it.
func (s *scope) introduce(values []*syntax.Expr, body []*syntax.Condition) {
	var visit func(e *syntax.Expr)
	visit = func(e *syntax.Expr) {
		if e.Kind == syntax.Name && s.find(e.Name) == nil {
			s.vars[e.Name] = &variable{id: len(s.rule.Vars)}
			s.rule.Vars = append(s.rule.Vars, Variable{Name: e.Name})
			if strings.Contains(e.Name, ".") {
				s.vars[e.Name].state = spoilt
				s.errorf(e.Span, "rules.variable.name", "%q is not a variable: values have no fields", e.Name).
					WithHint("match the relation, and name the column by its position")
			}
		}
		if e.Kind != syntax.Aggregate {
			for _, arg := range e.Args {
				visit(arg)
			}
		}
	}
	for _, e := range values {
		visit(e)
	}
	for _, c := range body {
		if c.Op != "" {
			visit(c.Left)
			visit(c.Right)
		} else if c.Left.Kind != syntax.Name {
			visit(c.Left)
		}
	}
}

func (s *scope) find(name string) *variable {
	for ; s != nil; s = s.outer {
		if v := s.vars[name]; v != nil {
			return v
		}
	}
	return nil
}

// share is find for a variable that is being used: it joins the group of each aggregate on the way.
func (s *scope) share(name string) *variable {
	v := s.find(name)
	for ; s.vars[name] == nil; s = s.outer {
		if !slices.Contains(s.group, v.id) {
			s.group = append(s.group, v.id)
		}
	}
	return v
}

// walk calls visit for e and everything inside it, aggregates too. A bare name that stands as a
// condition is left out if it is a relation.
func (s *scope) walk(e *syntax.Expr, visit func(*syntax.Expr)) {
	if e == nil {
		return
	}
	visit(e)
	for _, arg := range e.Args {
		s.walk(arg, visit)
	}
	for _, c := range e.Body {
		if c.Left.Kind != syntax.Name || !s.isMatch(c) {
			s.walk(c.Left, visit)
			s.walk(c.Right, visit)
		}
	}
}

// known reports whether every variable that e takes from this scope has a value.
func (s *scope) known(e *syntax.Expr) bool {
	known := true
	s.walk(e, func(e *syntax.Expr) { known = known && !s.lacksValue(e) })
	return known
}

func (s *scope) lacksValue(e *syntax.Expr) bool {
	v := s.vars[e.Name]
	return e.Kind == syntax.Name && v != nil && v.state < bound
}

func (s *scope) bind(v *variable, t value.Type, source syntax.Span) {
	v.state, v.source = bound, source
	s.rule.Vars[v.id].Type = t
}

// hidden returns a new variable that has no name.
func (s *scope) hidden(t value.Type, at syntax.Span) *Expr {
	s.rule.Vars = append(s.rule.Vars, Variable{Type: t})
	return &Expr{Span: at, Type: t, Term: Term{Kind: Var, Var: len(s.rule.Vars) - 1}}
}

// variable returns a use of a variable, or nil if it has no value.
func (s *scope) variable(name *syntax.Expr, where place) *Expr {
	v := s.share(name.Name)
	switch v.state {
	case bound:
		return &Expr{Span: name.Span, Type: s.rule.Vars[v.id].Type, Term: Term{Kind: Var, Var: v.id}}
	case unbound:
		v.state = spoilt
		if s.vars[name.Name] == nil {
			where = inAggregate
		}
		s.unsafe(name, where)
	case awaited:
		if s.circular == nil {
			s.circular = name
		}
	}
	return nil
}

func (s *scope) unsafe(name *syntax.Expr, where place) {
	problem, hint := "is in an expression", "match it in a relation; or for text, write %q"
	switch where {
	case inHead:
		problem, hint = "is in the head", "match it in the body; or for text, write %q"
	case underNot:
		problem, hint = `is under "not"`, "write _ for any value, or match %q in a relation outside the not"
	case inEquality:
		problem, hint = "is compared with ==", "write = to give it a value; or for text, write %q"
	case inAggregate:
		problem, hint = "groups an aggregate", "match %q in a relation outside the braces, or rename it inside them"
	}
	others := []string{"true", "false"}
	for in := s; in != nil; in = in.outer {
		others = slices.AppendSeq(others, maps.Keys(in.vars))
	}
	// Short names are all alike, so a suggestion among them would be noise.
	others = slices.DeleteFunc(others, func(other string) bool {
		v := s.find(other)
		return v != nil && v.state != bound || min(len(other), len(name.Name)) < 4
	})
	s.errorf(name.Span, "rules.variable.unsafe", "%q %s, but nothing gives it a value", name.Name, problem).
		WithHint(hint, name.Name).Suggest(name.Name, others)
}
