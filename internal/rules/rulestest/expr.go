package rulestest

import (
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/tarski/tarski/internal/value"
)

// Value returns one of a few values, so that rows often meet. In the Full dialect some are extreme.
func Value(random *rand.Rand, typ value.Type, dialect Dialect) value.Value {
	extreme := dialect == Full && random.IntN(16) == 0
	switch {
	case typ == value.TypeInt && extreme:
		return value.Int(pick[int64](random, math.MaxInt64, math.MaxInt64-1, math.MinInt64, -1))
	case typ == value.TypeInt:
		return value.Int(random.Int64N(5))
	case typ == value.TypeFloat && extreme:
		return value.Float(pick(random, math.MaxFloat64, -math.MaxFloat64, 1e300))
	case typ == value.TypeFloat:
		return value.Float(pick(random, 0, 0.1, 0.2, -1.5, 1e16))
	case typ == value.TypeText:
		return value.Text(pick(random, "", "a", "A", "b", "1", "2"))
	}
	return value.Bool(random.IntN(2) == 0)
}

func (g *generator) constant(typ value.Type) string { return Value(g.Rand, typ, Plain).Literal() }

func ofType(typ value.Type, vars []variable) []string {
	var names []string
	for _, v := range vars {
		if v.typ == typ {
			names = append(names, v.name)
		}
	}
	return names
}

// term is a variable, if there is one of the type, and now and then a constant.
func (g *generator) term(typ value.Type, vars []variable) string {
	if names := ofType(typ, vars); len(names) > 0 && g.chance(90) {
		return pick(g.Rand, names...)
	}
	return g.constant(typ)
}

func (g *generator) operand(typ value.Type, vars []variable) string {
	if g.chance(25) {
		return g.expr(typ, vars)
	}
	return g.term(typ, vars)
}

// expr always has a variable where it may err, since an error among constants would not load.
func (g *generator) expr(typ value.Type, vars []variable) string {
	if len(vars) == 0 {
		return g.constant(typ)
	}
	v := pick(g.Rand, vars...)
	switch {
	case g.dialect == Plain && (typ != value.TypeInt || v.typ != typ):
		return g.term(typ, vars)
	case g.dialect == Plain:
		return fmt.Sprintf("(%s %s %s)", v.name, pick(g.Rand, "+", "-"), g.term(typ, vars))
	case typ == value.TypeBool:
		return fmt.Sprintf("contains(text(%s), %s)", v.name, g.term(value.TypeText, vars))
	case typ == value.TypeText && v.typ == typ:
		return pick(g.Rand, "lower("+v.name+")", "concat("+v.name+", "+g.term(typ, vars)+")")
	case v.typ == typ:
		return fmt.Sprintf("(%s %s %s)", g.term(typ, vars), pick(g.Rand, "+", "+", "-", "*", "/", "%"), v.name)
	case v.typ == value.TypeBool && typ == value.TypeFloat:
		return g.term(typ, vars)
	}
	return fmt.Sprintf("%s(%s)", typ, v.name)
}
