package check

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tarski/tarski/internal/rules/scalar"
	"github.com/tarski/tarski/internal/rules/syntax"
	"github.com/tarski/tarski/internal/value"
)

// expr types an expression. It returns nil after an error, and so does whatever is given nil.
func (s *scope) expr(e *syntax.Expr, where place) *Expr {
	switch e.Kind {
	case syntax.Constant:
		return constant(e.Span, e.Value)
	case syntax.Name:
		return s.variable(e, where)
	case syntax.Aggregate:
		return s.aggregate(e)
	case syntax.Wildcard:
		s.errorf(e.Span, "rules.variable.wildcard", "_ has no value").WithHint("it can stand only for a column of a match in a body")
		return nil
	}
	if where == inEquality {
		where = inExpression
	}
	overloads := scalar.Overloads(e.Name)
	if len(overloads) == 0 {
		s.unknownFunction(e)
		return nil
	}
	args := make([]*Expr, len(e.Args))
	for i, arg := range e.Args {
		args[i] = s.expr(arg, where)
	}
	if slices.Contains(args, nil) {
		return nil
	}
	if e.Name == "concat" && len(args) > 0 {
		return s.concat(e, overloads, args)
	}
	return s.apply(e, overloads, args)
}

func constant(at syntax.Span, v value.Value) *Expr {
	return &Expr{Span: at, Type: v.Type(), Term: Term{Kind: Const, Value: v}}
}

func (s *scope) unknownFunction(e *syntax.Expr) {
	problem := s.errorf(e.Span, "rules.function.unknown", "no function %q", e.Name)
	_, aggregates := scalar.ParseAggregator(strings.ToLower(e.Name))
	switch {
	case s.program.Relation(e.Name) != nil, e.Name == "passed":
		problem.WithHint("%s has no value: write it as a condition of its own", e.Name)
	case aggregates:
		problem.WithHint("an aggregate is written: n = count : { body }, or sum x : { body }")
	case e.Name == "now":
		problem.WithHint("rules cannot read a clock: use passed(t), or map $time to a column")
	default:
		problem.WithHint("the functions are %s", strings.Join(scalar.Names(), ", ")).Suggest(e.Name, scalar.Names())
	}
}

func (s *scope) concat(call *syntax.Expr, overloads []*scalar.Func, args []*Expr) *Expr {
	for i, arg := range args {
		args[i] = s.convert(arg, value.TypeText, "each part of concat")
	}
	if slices.Contains(args, nil) {
		return nil
	}
	joined := args[0]
	for _, arg := range args[1:] {
		joined = s.apply(call, overloads, []*Expr{joined, arg})
	}
	return joined
}

func (s *scope) apply(call *syntax.Expr, overloads []*scalar.Func, args []*Expr) *Expr {
	takes := len(overloads[0].Params)
	overloads = slices.DeleteFunc(slices.Clone(overloads), func(f *scalar.Func) bool { return len(f.Params) != len(args) })
	if len(overloads) == 0 {
		s.errorf(call.Span, "rules.function.arity", "%s takes %s, not %d", call.Name, plural(takes, "argument"), len(args))
		return nil
	}
	for _, f := range overloads {
		e := &Expr{Span: call.Span, Type: f.Result, Func: f}
		for i, arg := range args {
			if arg = widen(arg, f.Params[i]); arg.Type == f.Params[i] {
				e.Args = append(e.Args, arg)
			}
		}
		if len(e.Args) == len(args) {
			return s.fold(e)
		}
	}
	s.misapplied(call, overloads[0], args)
	return nil
}

// fold computes an operation on constants now. If that fails, the error is left for the rows that
// reach it, except that a misspelt date is never intended.
func (s *scope) fold(e *Expr) *Expr {
	if slices.ContainsFunc(e.Args, func(arg *Expr) bool { return arg.Term.Kind != Const }) {
		return e
	}
	v, err := e.Func.Apply(e.Args[0].Term.Value, e.Args[len(e.Args)-1].Term.Value)
	if err == nil {
		folded := constant(e.Span, v)
		folded.computed = true
		return folded
	}
	if e.Func.Name == "time" {
		s.errorf(e.Span, err.Code, "%s", err.Message)
		return nil
	}
	return e
}

func (s *scope) misapplied(call *syntax.Expr, first *scalar.Func, args []*Expr) {
	var types []string
	var wrong *Expr
	want := first.Params[0]
	for _, arg := range args {
		types = append(types, arg.Type.String())
		if arg.Type == value.TypeFloat && want == value.TypeInt {
			want = value.TypeFloat
		}
	}
	for _, arg := range slices.Backward(args) {
		if widen(arg, want).Type != want {
			wrong = arg
		}
	}
	hint := conversionHint(wrong, want)
	if call.Name == "+" && wrong.Type == value.TypeText {
		hint = "join text with concat(a, b), or " + hint
	}
	s.errorf(call.Span, "rules.type.mismatch", "%s does not take %s", call.Name, strings.Join(types, " and ")).WithHint("%s", hint)
}

// widen lets an int literal stand for the float that equals it. A computed constant may not, or
// 1 / 2 would be the float 0.
func widen(e *Expr, want value.Type) *Expr {
	const exact = 1 << 53
	n := e.Term.Value.Int()
	if want != value.TypeFloat || e.Type != value.TypeInt || e.Term.Kind != Const || e.computed || n > exact || n < -exact {
		return e
	}
	return constant(e.Span, value.Float(float64(n)))
}

// convert returns e if it has the type that what needs.
func (s *scope) convert(e *Expr, want value.Type, what string) *Expr {
	if e == nil {
		return nil
	}
	if e = widen(e, want); e.Type == want {
		return e
	}
	var since string
	if v := s.find(e.Text); v != nil {
		since = fmt.Sprintf(" (from line %d)", v.source.Pos.Line)
	}
	s.errorf(e.Span, "rules.type.mismatch", "%s is %s, but %s is %s%s", what, want, brief(e.Span), e.Type, since).WithHint("%s", conversionHint(e, want))
	return nil
}

func (s *scope) column(arg *syntax.Expr, r *Relation, i int, where place) *Expr {
	e, column := s.expr(arg, where), r.Columns[i]
	if e != nil && e.Type == column.Type {
		return e
	}
	return s.convert(e, column.Type, fmt.Sprintf("column %q of %s", column.Name, r.Name))
}

// comparisonHint converts the int of an int and a float, since the other way would drop a fraction.
func comparisonHint(left, right *Expr) string {
	if left.Type == value.TypeInt && right.Type == value.TypeFloat {
		left, right = right, left
	}
	return conversionHint(right, left.Type)
}

func conversionHint(e *Expr, want value.Type) string {
	switch {
	case want == value.TypeBool:
		return "the bool values are true and false"
	case e.Type == value.TypeBool && want == value.TypeFloat:
		return "convert it: float(int(" + brief(e.Span) + "))"
	case e.Type == value.TypeText && want == value.TypeInt:
		return fmt.Sprintf("convert it: int(%s), or time(%[1]s) for a date", brief(e.Span))
	}
	return fmt.Sprintf("convert it: %s(%s)", want, brief(e.Span))
}

// brief returns source that is short enough to quote in a message.
func brief(at syntax.Span) string {
	const longest = 40
	if len(at.Text) > longest || strings.ContainsFunc(at.Text, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return "..."
	}
	return at.Text
}

func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}
