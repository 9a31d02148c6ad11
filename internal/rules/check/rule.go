package check

import (
	"slices"

	"github.com/tarski/tarski/internal/rules/scalar"
	"github.com/tarski/tarski/internal/rules/syntax"
	"github.com/tarski/tarski/internal/value"
)

// Rule derives its head for every match of its body. Its span is the whole statement.
//
// Rules are in a normal form. Only a Compare or a Bind holds an expression; wherever else one was
// written there is a hidden variable:
//
//	h(x + 1) :- ...    h(v) :- ..., v = x + 1    a Bind
//	not p(x + 1)       v = x + 1, not p(v)       a Bind, as also for passed and sum
//	p(x + 1)           p(v), v == x + 1          a Compare, which a plan may use to look v up
//	contains(a, b)     contains(a, b) == true
//
// So positive atoms need nothing and may be joined in any order, and each variable gets its value
// either from positive atoms, or from exactly one Bind or Aggregate.
//
// For one choice of rows for the positive atoms, each other literal holds, does not hold, errs, or
// is skipped because it needs a variable whose Bind or Aggregate erred. If any does not hold,
// nothing happens. Otherwise, if any errs, the rule has a fault and derives nothing from that
// choice. That is why order never matters.
type Rule struct {
	syntax.Span
	// ID is the index in Program.Rules.
	ID int
	// Head has no wildcards.
	Head *Atom
	// Body is in an order that can be evaluated: positive atoms as they were written, and every
	// other literal as soon as what it needs has a value. It is empty for a plain constant fact.
	Body []Literal
	// Vars is indexed by variable number, and includes those local to aggregates.
	Vars []Variable

	reads []*Relation
}

// Reads returns each relation in the body once, those under not and in aggregates too.
func (r *Rule) Reads() []*Relation { return r.reads }

// Variable is one variable of a rule.
type Variable struct {
	// Name is empty for a hidden variable.
	Name string
	Type value.Type
}

// Literal is one condition of a body: an *Atom, *Compare, *Bind, *Passed or *Aggregate.
type Literal interface {
	// Source returns the text that the literal came from.
	Source() syntax.Span
	// Needs returns the variables that must have values before the literal is evaluated.
	Needs() []int
	// IsImplied returns Origin.Implied.
	IsImplied() bool
}

// Origin is the part that all literals share.
type Origin struct {
	syntax.Span
	// Implied is true if the normal form added the literal, and nobody wrote it as a condition.
	Implied bool

	needs []int
}

// Source implements Literal.
func (o *Origin) Source() syntax.Span { return o.Span }

// Needs implements Literal.
func (o *Origin) Needs() []int { return o.needs }

// IsImplied implements Literal.
func (o *Origin) IsImplied() bool { return o.Implied }

// TermKind says which fields of a Term are set.
type TermKind uint8

// The kinds of term.
const (
	Wildcard TermKind = iota
	Var
	Const
)

// Term is a variable, a constant or a wildcard. It has exactly the type of its place.
type Term struct {
	Kind  TermKind
	Var   int
	Value value.Value
}

// Eval returns the value of a term that is not a wildcard. vars is indexed by variable number.
func (t Term) Eval(vars []value.Value) value.Value {
	if t.Kind == Var {
		return vars[t.Var]
	}
	return t.Value
}

// Atom matches the rows of a relation, or when Negated holds if no row matches. A variable may
// appear in several of its columns.
type Atom struct {
	Origin
	Relation *Relation
	Args     []Term
	Negated  bool
}

// Compare tests two values of one type.
type Compare struct {
	Origin
	Op          scalar.Comparison
	Left, Right *Expr
}

// Bind gives a value to a variable that nothing else does.
type Bind struct {
	Origin
	Var  int
	Expr *Expr
}

// Passed holds if the lineage's time is at or after Time, an int; or when Negated, if it is not.
type Passed struct {
	Origin
	Time    Term
	Negated bool
}

// Aggregate gives Result, a variable that nothing else binds, a value from the matches of Body.
// A match is one choice of rows for the positive atoms of Body, so wildcard columns count.
// It does not hold for the min or max of nothing. It errs if Body has a fault for this group, or
// if the result is out of range.
type Aggregate struct {
	Origin
	Func   scalar.Aggregator
	Result int
	// Of is the value taken from each match, and Type its type. For count it is the constant 1.
	Of   Term
	Type value.Type
	// Group has the variables shared with the enclosing body, which gives them their values. Body
	// may use one only in a comparison, as in `o != order`. Its other variables are its own.
	Group []int
	// Body is ordered as Rule.Body is, given Group. It may hold further aggregates.
	Body []Literal
}

// Walk calls visit for each literal of a body, and for those inside its aggregates.
func Walk(body []Literal, visit func(Literal)) {
	for _, l := range body {
		visit(l)
		if a, ok := l.(*Aggregate); ok {
			Walk(a.Body, visit)
		}
	}
}

// Expr is a typed expression: Func applied to Args, or if Func is nil, a variable or a constant.
type Expr struct {
	syntax.Span
	Type value.Type
	Term Term
	Func *scalar.Func
	Args []*Expr

	// computed marks a constant that was not written as one.
	computed bool
}

// Eval computes the expression. vars is indexed by variable number. An error is a *diag.Error
// placed at the operation that failed.
func (e *Expr) Eval(vars []value.Value) (value.Value, error) {
	if e.Func == nil {
		return e.Term.Eval(vars), nil
	}
	var args [2]value.Value
	for i, arg := range e.Args {
		v, err := arg.Eval(vars)
		if err != nil {
			return v, err
		}
		args[i] = v
	}
	v, err := e.Func.Apply(args[0], args[1])
	if err != nil {
		return v, e.Errorf(err.Code, "%s", err.Message)
	}
	return v, nil
}

// AppendVars appends the expression's variables that vars does not have yet.
func (e *Expr) AppendVars(vars []int) []int {
	if e.Term.Kind == Var && !slices.Contains(vars, e.Term.Var) {
		vars = append(vars, e.Term.Var)
	}
	for _, arg := range e.Args {
		vars = arg.AppendVars(vars)
	}
	return vars
}
