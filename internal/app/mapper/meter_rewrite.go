package mapper

import (
	"slices"

	"go.starlark.net/syntax"
)

const (
	hookOperand  = "$operand"
	hookGrowing  = "$growing"
	hookCopied   = "$copied"
	hookPrinted  = "$printed"
	hookSliced   = "$sliced"
	hookReceiver = "$receiver"
)

// plainCopies are the methods whose result is about as large as their receiver, or smaller.
var plainCopies = []string{"keys", "values", "items", "lower", "upper"}

// rewriter finds the expressions that must pass through a hook.
type rewriter struct {
	edits []func()
	// passing has those whose value is only looped over or searched, or replaces what it was made from.
	passing map[syntax.Expr]bool
	// growing has the operations in s = s + x and its like.
	growing map[syntax.Expr]bool
}

// meter rewrites a file that has not been resolved.
func meter(file *syntax.File) {
	r := rewriter{passing: map[syntax.Expr]bool{}, growing: map[syntax.Expr]bool{}}
	syntax.Walk(file, r.visit)
	for _, edit := range r.edits {
		edit()
	}
}

func (r *rewriter) wrap(hook string, e *syntax.Expr) {
	r.edits = append(r.edits, func() {
		start, end := (*e).Span()
		*e = &syntax.CallExpr{Fn: &syntax.Ident{NamePos: start, Name: hook}, Lparen: start, Args: []syntax.Expr{*e}, Rparen: end}
	})
}

func (r *rewriter) visit(n syntax.Node) bool {
	switch n := n.(type) {
	case *syntax.ForStmt:
		r.passing[n.X] = true
	case *syntax.ForClause:
		r.passing[n.X] = true
	case *syntax.BinaryExpr:
		r.operation(n)
	case *syntax.AssignStmt:
		r.assignment(n)
	case *syntax.SliceExpr:
		if !r.passing[n] {
			r.wrap(hookSliced, &n.X)
		}
	case *syntax.DotExpr:
		if name := n.Name.Name; costs[name] != nil && (!r.passing[n] || !slices.Contains(plainCopies, name)) {
			r.wrap(hookReceiver, &n.X)
		}
	case *syntax.CallExpr:
		r.passing[n.Fn] = r.passing[n]
		for _, arg := range n.Args {
			if spread, is := arg.(*syntax.UnaryExpr); is && (spread.Op == syntax.STAR || spread.Op == syntax.STARSTAR) {
				r.wrap(hookCopied, &spread.X)
			}
		}
	}
	return true
}

func (r *rewriter) operation(n *syntax.BinaryExpr) {
	hook := hookOperand
	if r.growing[n] {
		hook, r.growing[n.X] = hookGrowing, true
	}
	switch n.Op {
	case syntax.IN, syntax.NOT_IN:
		r.passing[n.Y] = true
	case syntax.PERCENT, syntax.LTLT: // these do not ask their right side
		r.wrap(hook, &n.X)
	case syntax.PLUS, syntax.STAR, syntax.MINUS, syntax.PIPE, syntax.AMP, syntax.CIRCUMFLEX:
		r.wrap(hook, &n.Y)
	}
}

func (r *rewriter) assignment(n *syntax.AssignStmt) {
	switch n.Op {
	case syntax.EQ:
		if name := variableOf(n.LHS); name != "" && madeFrom(n.RHS, name) {
			r.growing[n.RHS], r.passing[n.RHS] = true, true
		}
	case syntax.PLUS_EQ, syntax.PIPE_EQ: // a list or dict is changed in place, so it must meet the value itself
		r.wrap(hookCopied, &n.RHS)
	case syntax.PERCENT_EQ:
		r.wrap(hookPrinted, &n.RHS)
	case syntax.STAR_EQ:
		r.wrap(hookOperand, &n.RHS)
	}
}

// variableOf returns the d of d, d[k], d[1:] or d.get(k).
func variableOf(e syntax.Expr) string {
	switch e := e.(type) {
	case *syntax.Ident:
		return e.Name
	case *syntax.IndexExpr:
		return variableOf(e.X)
	case *syntax.SliceExpr:
		return variableOf(e.X)
	case *syntax.CallExpr:
		if method, is := e.Fn.(*syntax.DotExpr); is && method.Name.Name == "get" {
			return variableOf(method.X)
		}
	}
	return ""
}

func madeFrom(e syntax.Expr, variable string) bool {
	if e, is := e.(*syntax.BinaryExpr); is {
		return madeFrom(e.X, variable) || madeFrom(e.Y, variable)
	}
	return variableOf(e) == variable
}
