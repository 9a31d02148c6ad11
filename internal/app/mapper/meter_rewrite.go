package mapper

import "go.starlark.net/syntax"

const (
	hookOperand   = "$operand"
	hookCollected = "$collected"
	hookAdded     = "$added"
	hookCopied    = "$copied"
	hookPrinted   = "$printed"
	hookSliced    = "$sliced"
	hookReceiver  = "$receiver"
)

// rewriter finds the expressions that must pass through a hook.
type rewriter struct{ edits []func() }

// meter rewrites a file that has not been resolved.
func meter(file *syntax.File) {
	var r rewriter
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
	case *syntax.Comprehension:
		if entry, is := n.Body.(*syntax.DictEntry); is {
			r.wrap(hookCollected, &entry.Value)
		} else {
			r.wrap(hookCollected, &n.Body)
		}
	case *syntax.BinaryExpr:
		r.operation(n)
	case *syntax.AssignStmt:
		r.assignment(n)
	case *syntax.SliceExpr:
		r.wrap(hookSliced, &n.X)
	case *syntax.DotExpr:
		if costs[n.Name.Name] != nil {
			r.wrap(hookReceiver, &n.X)
		}
	case *syntax.CallExpr:
		for _, arg := range n.Args {
			if spread, is := arg.(*syntax.UnaryExpr); is && (spread.Op == syntax.STAR || spread.Op == syntax.STARSTAR) {
				r.wrap(hookCopied, &spread.X)
			}
		}
	}
	return true
}

func (r *rewriter) operation(n *syntax.BinaryExpr) {
	if n.Op != syntax.STAR && n.Op != syntax.LTLT && (isNumeral(n.X) || isNumeral(n.Y)) {
		return
	}
	switch n.Op {
	case syntax.PERCENT, syntax.LTLT: // these do not ask their right side
		r.wrap(hookOperand, &n.X)
	case syntax.PLUS, syntax.STAR, syntax.MINUS, syntax.PIPE, syntax.AMP, syntax.CIRCUMFLEX:
		r.wrap(hookOperand, &n.Y)
	}
}

func (r *rewriter) assignment(n *syntax.AssignStmt) {
	switch n.Op {
	case syntax.PLUS_EQ:
		r.wrap(hookAdded, &n.RHS)
	case syntax.PIPE_EQ: // a dict is changed in place, so it must meet the value itself
		r.wrap(hookCopied, &n.RHS)
	case syntax.PERCENT_EQ:
		r.wrap(hookPrinted, &n.RHS)
	case syntax.STAR_EQ:
		r.wrap(hookOperand, &n.RHS)
	}
}

func isNumeral(e syntax.Expr) bool {
	literal, is := e.(*syntax.Literal)
	return is && (literal.Token == syntax.INT || literal.Token == syntax.FLOAT)
}
