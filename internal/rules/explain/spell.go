package explain

import (
	"fmt"
	"strings"
	"time"

	"github.com/tarski/tarski/internal/rules/check"
	"github.com/tarski/tarski/internal/value"
)

// spell returns a value as a rule would have it, with long text cut short.
func spell(v value.Value) string {
	const longest = 200
	if s := v.String(); len(s) > longest {
		return fmt.Sprintf("%s... (%d bytes)", value.Text(strings.ToValidUTF8(s[:longest], "")).Literal(), len(s))
	}
	return v.Literal()
}

// spellLiteral returns a literal with the match's values in place of its variables.
func (m *match) spellLiteral(l check.Literal) string {
	switch l := l.(type) {
	case *check.Atom:
		return negation(l.Negated) + m.pattern(l).String()
	case *check.Compare:
		return m.spellExpr(l.Left) + " " + l.Op.String() + " " + m.spellExpr(l.Right)
	case *check.Passed:
		t := l.Time.Eval(m.vars).Int()
		return fmt.Sprintf("%spassed(%d), which is %s", negation(l.Negated), t, time.UnixMilli(t).UTC().Format(time.RFC3339Nano))
	case *check.Bind:
		return m.spellResult(l.Var) + m.spellExpr(l.Expr)
	}
	a := l.(*check.Aggregate)
	t := m.compute(a)
	switch {
	case t.err != nil:
		return a.Func.String()
	case !t.exists:
		return a.Func.String() + " of no matches"
	case m.vars[a.Result] != t.value:
		return m.spellResult(a.Result) + a.Func.String() + ", which is " + spell(t.value)
	}
	return m.spellResult(a.Result) + a.Func.String()
}

func (m *match) spellResult(v int) string {
	if m.states[v] != set {
		return ""
	}
	return spell(m.vars[v]) + " = "
}

func negation(negated bool) string {
	if negated {
		return "not "
	}
	return ""
}

func (m *match) spellExpr(e *check.Expr) string {
	if e.Func == nil {
		return spell(e.Term.Eval(m.vars))
	}
	args := make([]string, len(e.Args))
	for i, arg := range e.Args {
		args[i] = m.spellExpr(arg)
		// Operators group to the left, so an equal one needs brackets only on the right.
		if binds(e) < tightest && binds(arg) < binds(e)+i {
			args[i] = "(" + args[i] + ")"
		}
	}
	if binds(e) < tightest {
		return args[0] + " " + e.Func.Name + " " + args[1]
	}
	return e.Func.Name + "(" + strings.Join(args, ", ") + ")"
}

const tightest = 3

// binds returns how tightly an expression holds together when it is written out.
func binds(e *check.Expr) int {
	if len(e.Args) == 2 {
		switch e.Func.Name {
		case "+", "-":
			return 1
		case "*", "/", "%":
			return 2
		}
	}
	return tightest
}
