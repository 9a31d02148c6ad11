package app

import (
	"slices"

	"github.com/tarski/tarski/internal/app/mapper"
	"github.com/tarski/tarski/internal/classify"
	"github.com/tarski/tarski/internal/rules/check"
	"github.com/tarski/tarski/internal/rules/scalar"
)

// Taint has the columns that a classified value can reach. It is never changed once made.
type Taint map[*check.Relation]classify.Columns

// Classifies reports whether any mapper classifies anything.
func (a *App) Classifies() bool { return a.mappers.Classifies() }

// Classified returns what the mappers classify in a kind. intent is set for receipts.
func (a *App) Classified(kind, intent string) classify.Fields {
	if !a.mappers.Classifies() {
		return nil
	}
	return a.mappers.Fields(kind, intent)
}

// Taint follows classified fields, by kind, through the mappers, the rules and the admissions, and
// back through receipts. It follows values and not decisions: a row is not tainted for passing a test.
func (a *App) Taint(fields map[string]classify.Fields) Taint {
	taint, grew := Taint{}, true
	mark := func(r *check.Relation, column int) {
		if taint[r] == nil {
			taint[r] = make(classify.Columns, len(r.Columns))
		}
		grew, taint[r][column] = grew || !taint[r][column], true
	}
	in := mapper.Inflow{
		Fields: fields, Echoes: func(kind string) bool { return kind == resolvedKind },
		Identity: func(name, column string) bool {
			return slices.ContainsFunc(a.Intents, func(intent *Intent) bool {
				return (name == "" || name == intent.Name) && taint.has(intent.Relation, slices.Index(intent.Columns, column))
			})
		},
	}
	for grew {
		grew = false
		a.mappers.Spread(in, mark)
		for _, rule := range a.Program.Rules {
			tainted := taint.variables(rule)
			for i, arg := range rule.Head.Args {
				if arg.Kind == check.Var && tainted[arg.Var] {
					mark(rule.Head.Relation, i)
				}
			}
		}
		for _, intent := range a.Intents {
			for i, column := range intent.Columns {
				// What an earlier program admitted is not derived again, so the lineage says what it held.
				if intent.Of != nil && (taint.has(intent.Relation, i) || fields[intent.Name].Touches([]string{column})) {
					mark(intent.Relation, i)
					mark(intent.Of, i+1)
				}
			}
		}
	}
	return taint
}

func (t Taint) has(r *check.Relation, column int) bool {
	return column >= 0 && t[r] != nil && t[r][column]
}

// variables returns, by number, those of a rule that may hold a classified value.
func (t Taint) variables(rule *check.Rule) []bool {
	tainted, grew := make([]bool, len(rule.Vars)), true
	flow := func(to int, from ...int) {
		if !tainted[to] && slices.ContainsFunc(from, func(v int) bool { return tainted[v] }) {
			tainted[to], grew = true, true
		}
	}
	for grew {
		grew = false
		check.Walk(rule.Body, func(literal check.Literal) {
			switch l := literal.(type) {
			case *check.Atom:
				for i, arg := range l.Args {
					if arg.Kind == check.Var && t.has(l.Relation, i) && !l.Negated && !tainted[arg.Var] {
						tainted[arg.Var], grew = true, true
					}
				}
			case *check.Bind:
				flow(l.Var, l.Expr.AppendVars(nil)...)
			case *check.Compare:
				if l.Op == scalar.Equal { // each side then tells the other
					sides := l.Right.AppendVars(l.Left.AppendVars(nil))
					for _, v := range sides {
						flow(v, sides...)
					}
				}
			case *check.Aggregate:
				if l.Of.Kind == check.Var {
					flow(l.Result, l.Of.Var)
				}
			}
		})
	}
	return tainted
}
