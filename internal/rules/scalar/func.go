// Package scalar owns what operators, functions, comparisons and aggregates compute, so that
// evaluation and explanation cannot disagree. It knows nothing of rules or relations.
package scalar

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/value"
)

// MaxText is the most bytes that concat or list may build.
const MaxText = 16 << 20

// Func is an operator or a function, for one choice of argument types.
type Func struct {
	Name string
	// Params has one or two types. A longer concat is a chain of pairs.
	Params []value.Type
	Result value.Type
	// Fallible is false if Apply never returns an error.
	Fallible bool
	// Apply computes the result. A function of one argument ignores b.
	Apply func(a, b value.Value) (value.Value, *diag.Error)
}

const (
	text    = value.TypeText
	integer = value.TypeInt
	float   = value.TypeFloat
	boolean = value.TypeBool
)

var funcs = []*Func{
	partial("+", addInts, integer, integer, integer),
	partial("-", subtractInts, integer, integer, integer),
	partial("*", multiplyInts, integer, integer, integer),
	partial("/", divideInts, integer, integer, integer),
	partial("%", remainderInts, integer, integer, integer),
	partial("-", negateInt, integer, integer),
	partial("abs", absInt, integer, integer),

	partial("+", addFloats, float, float, float),
	partial("-", subtractFloats, float, float, float),
	partial("*", multiplyFloats, float, float, float),
	partial("/", divideFloats, float, float, float),
	partial("%", remainderFloats, float, float, float),
	total("-", func(a, _ value.Value) value.Value { return value.Float(-a.Float()) }, float, float),
	total("abs", func(a, _ value.Value) value.Value { return value.Float(max(a.Float(), -a.Float())) }, float, float),

	partial("concat", concat, text, text, text),
	total("lower", recase(strings.ToLower), text, text),
	total("upper", recase(strings.ToUpper), text, text),
	total("contains", test(strings.Contains), boolean, text, text),
	total("starts_with", test(strings.HasPrefix), boolean, text, text),
	total("len", length, integer, text),

	total("text", toText, text, text),
	total("text", toText, text, integer),
	total("text", toText, text, float),
	total("text", toText, text, boolean),
	total("int", same, integer, integer),
	partial("int", floatToInt, integer, float),
	partial("int", textToInt, integer, text),
	total("int", func(a, _ value.Value) value.Value { return value.Int(a.Int()) }, integer, boolean),
	total("float", func(a, _ value.Value) value.Value { return value.Float(float64(a.Int())) }, float, integer),
	total("float", same, float, float),
	partial("float", textToFloat, float, text),
	partial("time", textToTime, integer, text),
}

func partial(name string, apply func(a, b value.Value) (value.Value, *diag.Error), result value.Type, params ...value.Type) *Func {
	return &Func{Name: name, Params: params, Result: result, Fallible: true, Apply: apply}
}

func total(name string, apply func(a, b value.Value) value.Value, result value.Type, params ...value.Type) *Func {
	return &Func{Name: name, Params: params, Result: result, Apply: func(a, b value.Value) (value.Value, *diag.Error) {
		return apply(a, b), nil
	}}
}

// Overloads returns the operators or functions with that name, those for ints before those for floats.
func Overloads(name string) []*Func {
	return slices.DeleteFunc(slices.Clone(funcs), func(f *Func) bool { return f.Name != name })
}

// Names returns the names of the functions, in order.
func Names() []string {
	var names []string
	for _, f := range funcs {
		if len(f.Name) > 1 {
			names = append(names, f.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func same(a, _ value.Value) value.Value { return a }

func length(a, _ value.Value) value.Value {
	return value.Int(int64(utf8.RuneCountInString(a.String())))
}

func test(holds func(s, part string) bool) func(a, b value.Value) value.Value {
	return func(a, b value.Value) value.Value { return value.Bool(holds(a.String(), b.String())) }
}

// recase keeps bytes that are not UTF-8, which package strings would turn into one and the same character.
func recase(convert func(string) string) func(a, _ value.Value) value.Value {
	return func(a, _ value.Value) value.Value {
		s := a.String()
		if utf8.ValidString(s) {
			return value.Text(convert(s))
		}
		var b strings.Builder
		from := 0
		for i, r := range s {
			if r == utf8.RuneError && !strings.HasPrefix(s[i:], "\uFFFD") {
				b.WriteString(convert(s[from:i]))
				b.WriteByte(s[i])
				from = i + 1
			}
		}
		return value.Text(b.String() + convert(s[from:]))
	}
}

func concat(a, b value.Value) (value.Value, *diag.Error) {
	if len(a.String())+len(b.String()) > MaxText {
		return value.Value{}, tooLong("concat")
	}
	return value.Text(a.String() + b.String()), nil
}

func tooLong(builder string) *diag.Error {
	return diag.New("rules.eval.text_too_long", "%s would build more than %d MiB of text", builder, MaxText>>20)
}
