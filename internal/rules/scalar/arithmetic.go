package scalar

import (
	"math"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/value"
)

func outOfRange(what string, t value.Type) (value.Value, *diag.Error) {
	return value.Value{}, diag.New("rules.eval.overflow", "%s is out of range for %s", what, t)
}

func overflow(a value.Value, sign string, b value.Value) (value.Value, *diag.Error) {
	return outOfRange(a.Literal()+" "+sign+" "+b.Literal(), a.Type())
}

func byZero(a value.Value, sign string) (value.Value, *diag.Error) {
	return value.Value{}, diag.New("rules.eval.division_by_zero", "%s %s 0 divides by zero", a.Literal(), sign)
}

func addInts(a, b value.Value) (value.Value, *diag.Error) {
	n := a.Int() + b.Int()
	if (n > a.Int()) != (b.Int() > 0) {
		return overflow(a, "+", b)
	}
	return value.Int(n), nil
}

func subtractInts(a, b value.Value) (value.Value, *diag.Error) {
	n := a.Int() - b.Int()
	if (n < a.Int()) != (b.Int() > 0) {
		return overflow(a, "-", b)
	}
	return value.Int(n), nil
}

func multiplyInts(a, b value.Value) (value.Value, *diag.Error) {
	x, y := a.Int(), b.Int()
	if x != 0 && (x*y/x != y || x == -1 && y == math.MinInt64) {
		return overflow(a, "*", b)
	}
	return value.Int(x * y), nil
}

func divideInts(a, b value.Value) (value.Value, *diag.Error) {
	switch {
	case b.Int() == 0:
		return byZero(a, "/")
	case a.Int() == math.MinInt64 && b.Int() == -1:
		return overflow(a, "/", b)
	}
	return value.Int(a.Int() / b.Int()), nil
}

func remainderInts(a, b value.Value) (value.Value, *diag.Error) {
	if b.Int() == 0 {
		return byZero(a, "%")
	}
	return value.Int(a.Int() % b.Int()), nil
}

func negateInt(a, _ value.Value) (value.Value, *diag.Error) { return subtractInts(value.Int(0), a) }

func absInt(a, b value.Value) (value.Value, *diag.Error) {
	if a.Int() < 0 {
		return negateInt(a, b)
	}
	return a, nil
}

func finite(f float64, a value.Value, sign string, b value.Value) (value.Value, *diag.Error) {
	if math.IsInf(f, 0) {
		return overflow(a, sign, b)
	}
	return value.Float(f), nil
}

func addFloats(a, b value.Value) (value.Value, *diag.Error) {
	return finite(a.Float()+b.Float(), a, "+", b)
}

func subtractFloats(a, b value.Value) (value.Value, *diag.Error) {
	return finite(a.Float()-b.Float(), a, "-", b)
}

func multiplyFloats(a, b value.Value) (value.Value, *diag.Error) {
	return finite(a.Float()*b.Float(), a, "*", b)
}

func divideFloats(a, b value.Value) (value.Value, *diag.Error) {
	if b.Float() == 0 {
		return byZero(a, "/")
	}
	return finite(a.Float()/b.Float(), a, "/", b)
}

func remainderFloats(a, b value.Value) (value.Value, *diag.Error) {
	if b.Float() == 0 {
		return byZero(a, "%")
	}
	return value.Float(math.Mod(a.Float(), b.Float())), nil
}
