package rulestest

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/tarski/tarski/internal/value"
)

// Dialect is how much of the language a generator uses.
type Dialect uint8

const (
	// Full has every type and kind of condition, and values that make expressions err.
	Full Dialect = iota
	// Plain has what other Datalog engines also have: small ints and text, aggregates that do not
	// nest, no time and no errors.
	Plain
)

type generator struct {
	*rand.Rand
	dialect Dialect
	// earlier has the relations that the rule being made may read in any way, and own those of its stratum.
	earlier, own []shape
	variables    int
}

type shape struct {
	name  string
	types []value.Type
}

type variable struct {
	name string
	typ  value.Type
	// computed is true unless a positive atom gives it its value.
	computed bool
}

// Generate returns a valid program whose recursion always ends.
func Generate(random *rand.Rand, dialect Dialect) *Program {
	g, p := &generator{Rand: random, dialect: dialect}, &Program{}
	for range 2 + g.IntN(3) {
		g.earlier = append(g.earlier, g.declare(p))
	}
	for range 1 + g.IntN(4) {
		g.own = []shape{g.declare(p)}
		if g.chance(25) {
			g.own = append(g.own, g.declare(p))
		}
		recursive := g.chance(45)
		for _, head := range g.own {
			p.rules = append(p.rules, g.rule(head, false))
			for range g.IntN(3) {
				p.rules = append(p.rules, g.rule(head, recursive))
			}
		}
		g.earlier = append(g.earlier, g.own...)
	}
	return p
}

func (g *generator) chance(percent int) bool { return g.IntN(100) < percent }

func pick[T any](random *rand.Rand, from ...T) T { return from[random.IntN(len(from))] }

func (g *generator) declare(p *Program) shape {
	s := shape{name: fmt.Sprint("r", len(p.declarations))}
	var columns []string
	for c := range pick(g.Rand, 0, 1, 1, 2, 2, 2, 2, 2, 3) {
		s.types = append(s.types, g.typ())
		columns = append(columns, fmt.Sprintf("c%d: %s", c, s.types[c]))
	}
	p.declarations = append(p.declarations, "relation "+call(s.name, columns))
	return s
}

func (g *generator) typ() value.Type {
	switch {
	case g.chance(70):
		return value.TypeInt
	case g.dialect == Plain || g.chance(60):
		return value.TypeText
	}
	return pick(g.Rand, value.TypeFloat, value.TypeFloat, value.TypeBool)
}

func call(name string, args []string) string { return name + "(" + strings.Join(args, ", ") + ")" }

func (g *generator) rule(head shape, recursive bool) clause {
	var vars []variable
	var body []clause
	if recursive {
		for range pick(g.Rand, 1, 1, 2) {
			body = append(body, g.atom(pick(g.Rand, g.own...), &vars))
		}
	}
	body = append(body, g.body(&vars, pick(g.Rand, 0, 1, 1, 1, 1, 1, 2, 2, 2), 0)...)
	args := make([]string, len(head.types))
	for i, typ := range head.types {
		args[i] = g.term(typ, vars)
		switch {
		case !recursive && g.chance(15):
			args[i] = g.expr(typ, vars)
		case !recursive || !slices.Contains(vars, variable{args[i], typ, true}):
		case typ == value.TypeInt:
			args[i] += " % 5"
		case typ == value.TypeText && g.dialect == Full:
			body = append(body, clause{text: "len(" + args[i] + ") < 3"})
		default:
			args[i] = g.constant(typ)
		}
	}
	return clause{text: call(head.name, args), body: body}
}

// body makes conditions, and adds the variables that they bind.
func (g *generator) body(vars *[]variable, atoms, depth int) []clause {
	var body []clause
	for range atoms {
		body = append(body, g.atom(pick(g.Rand, g.earlier...), vars))
	}
	for range g.IntN(4 - depth) {
		typ := g.typ()
		switch kind := g.IntN(11); {
		case kind < 2:
			body = append(body, g.negation(*vars))
		case kind < 4:
			op := pick(g.Rand, "==", "!=", "!=", "<", "<=", ">", ">=")
			if typ == value.TypeBool {
				op = "!="
			}
			body = append(body, clause{text: g.operand(typ, *vars) + " " + op + " " + g.operand(typ, *vars)})
		case kind < 6:
			e := g.expr(typ, *vars)
			body = append(body, clause{text: g.fresh(typ, true, vars) + " = " + e})
		case kind < 9 && (depth == 0 || depth == 1 && g.dialect == Full):
			body = append(body, g.aggregate(vars, depth))
		case g.dialect == Full:
			body = append(body, clause{text: pick(g.Rand, "", "not ") + "passed(" + g.operand(value.TypeInt, *vars) + ")"})
		}
	}
	return body
}

func (g *generator) fresh(typ value.Type, computed bool, vars *[]variable) string {
	g.variables++
	name := fmt.Sprint("v", g.variables)
	*vars = append(*vars, variable{name, typ, computed})
	return name
}

func (g *generator) atom(s shape, vars *[]variable) clause {
	args := make([]string, len(s.types))
	for i, typ := range s.types {
		switch kind := g.IntN(100); {
		case kind < 12:
			args[i] = "_"
		case kind < 42 && len(ofType(typ, *vars)) > 0:
			args[i] = g.operand(typ, *vars)
		case kind > 95:
			args[i] = g.constant(typ)
		default:
			args[i] = g.fresh(typ, false, vars)
		}
	}
	return clause{text: call(s.name, args)}
}

func (g *generator) negation(vars []variable) clause {
	s := pick(g.Rand, g.earlier...)
	args := make([]string, len(s.types))
	for i, typ := range s.types {
		if args[i] = g.operand(typ, vars); g.chance(20) {
			args[i] = "_"
		}
	}
	return clause{text: "not " + call(s.name, args)}
}

func (g *generator) aggregate(vars *[]variable, depth int) clause {
	inner := slices.Clone(*vars)
	body := g.body(&inner, pick(g.Rand, 1, 1, 2), depth+1)
	text, typ := "count", value.TypeInt
	if own := inner[len(*vars):]; len(own) > 0 && g.chance(80) {
		of := pick(g.Rand, own...)
		switch reducer := pick(g.Rand, "sum", "sum", "min", "max", "list"); {
		case reducer == "list" && g.dialect == Full:
			text, typ = "list "+of.name, value.TypeText
		case reducer != "list" && of.typ != value.TypeBool && (reducer != "sum" || of.typ != value.TypeText):
			text, typ = reducer+" "+of.name, of.typ
		}
	}
	return clause{text: g.fresh(typ, true, vars) + " = " + text, body: body}
}
