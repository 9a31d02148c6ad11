// Package syntax owns the spelling of .dh files: it turns text into a tree with positions.
// It does not know which relations exist or what a rule means.
package syntax

import (
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/value"
)

// Span is a stretch of source that errors and explanations can point at.
type Span struct {
	Pos diag.Pos
	// Text is the source as it was written, which may be several lines.
	Text string

	line string
}

// Errorf returns an error at the start of the span, with that line as its excerpt.
func (s Span) Errorf(code, format string, args ...any) *diag.Error {
	e := diag.New(code, format, args...).At(s.Pos)
	e.Excerpt = s.line
	return e
}

// File is the statements of one source that could be read.
type File struct {
	Relations  []*Decl
	Rules      []*Rule
	Invariants []*Invariant
	// Broken names the relations whose declarations could not be read, so that their uses are
	// not reported as well.
	Broken []string
}

// Decl is `relation name(column: type, ...)`. Its span is the name.
type Decl struct {
	Span
	Name    string
	Columns []value.Column
	// ColumnSpans has the name of each column.
	ColumnSpans []Span
}

// Rule is `rule head :- body.`, or `rule head.` for a constant fact. Its span is the whole statement.
type Rule struct {
	Span
	// Head is a Call or a Name.
	Head *Expr
	Body []*Condition
}

// Invariant is `invariant name(vars) never body.` Its span is the whole statement.
type Invariant struct {
	Span
	// Head is a Call or a Name.
	Head *Expr
	Body []*Condition
}

// Condition is one of the comma-separated parts of a body.
type Condition struct {
	Span
	Negated bool
	// Left stands alone when Op is empty: a relation match, or an expression that must be true.
	Left *Expr
	// Op is "=" or a comparison.
	Op    string
	Right *Expr
}

// Kind says which fields of an Expr are set.
type Kind uint8

// The kinds of expression.
const (
	// Constant has Value.
	Constant Kind = iota
	// Name is a variable, or a relation with no columns.
	Name
	// Wildcard is _.
	Wildcard
	// Call is Name(Args): a function or a relation match.
	Call
	// Operator has its sign in Name, and one or two Args.
	Operator
	// Aggregate is `Name Args : { Body }`, with at most one argument.
	Aggregate
)

// Expr is anything that may stand for a value, or a relation match, which is spelt like a call.
type Expr struct {
	Span
	Kind  Kind
	Name  string
	Value value.Value
	Args  []*Expr
	Body  []*Condition
}
