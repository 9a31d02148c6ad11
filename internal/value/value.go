// Package value owns the scalars that facts are made of, and their exact JSON form.
// It knows nothing of rules, effects or storage.
package value

import (
	"cmp"
	"math"
	"strconv"
	"strings"
)

// Type is a column's type. The numbers are stored, so they never change.
type Type uint8

// The types of the rule language.
const (
	TypeText Type = iota
	TypeInt
	TypeFloat
	TypeBool
)

func (t Type) String() string { return [...]string{"text", "int", "float", "bool"}[t] }

// Column is a named, typed place in a row.
type Column struct {
	Name string
	Type Type
}

// ColumnNames returns the name of each column.
func ColumnNames(columns []Column) []string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = c.Name
	}
	return names
}

// SpellColumns returns columns as a declaration has them: name: type, ...
func SpellColumns(columns []Column) string {
	parts := make([]string, len(columns))
	for i, c := range columns {
		parts[i] = c.Name + ": " + c.Type.String()
	}
	return strings.Join(parts, ", ")
}

// Value is one scalar, comparable with ==. Text is any bytes, UTF-8 or not. The zero Value is "".
type Value struct {
	text string
	bits uint64
	typ  Type
}

// Text returns a text value.
func Text(s string) Value { return Value{text: s} }

// Int returns an integer value.
func Int(n int64) Value { return Value{typ: TypeInt, bits: uint64(n)} }

// Float returns a float value, which must be finite. -0 becomes 0, so that equal numbers are one value.
func Float(f float64) Value {
	if f == 0 {
		f = 0
	}
	return Value{typ: TypeFloat, bits: math.Float64bits(f)}
}

// Bool returns a boolean value.
func Bool(b bool) Value {
	if b {
		return Value{typ: TypeBool, bits: 1}
	}
	return Value{typ: TypeBool}
}

// FromBits is the inverse of Bits, for every type but text.
func FromBits(t Type, bits uint64) Value { return Value{typ: t, bits: bits} }

// Type returns the value's type.
func (v Value) Type() Type { return v.typ }

// Bits returns the 64 bits that stand for a value that is not text.
func (v Value) Bits() uint64 { return v.bits }

// Int returns the number in an int value.
func (v Value) Int() int64 { return int64(v.bits) }

// Float returns the number in a float value.
func (v Value) Float() float64 { return math.Float64frombits(v.bits) }

// Bool returns the truth of a bool value.
func (v Value) Bool() bool { return v.bits != 0 }

// String returns text as it is, and any other value as JSON spells it.
func (v Value) String() string {
	if v.typ == TypeText {
		return v.text
	}
	return string(v.AppendJSON(nil))
}

// Literal returns the value as a rule would spell it.
func (v Value) Literal() string {
	switch v.typ {
	case TypeText:
		return strconv.Quote(v.text)
	case TypeFloat:
		if f := v.Float(); f == math.Trunc(f) && math.Abs(f) < 1e21 {
			return v.String() + ".0"
		}
	}
	return v.String()
}

// Compare orders values by type, then numerically or bytewise.
func Compare(a, b Value) int {
	switch {
	case a.typ != b.typ:
		return cmp.Compare(a.typ, b.typ)
	case a.typ == TypeText:
		return cmp.Compare(a.text, b.text)
	case a.typ == TypeFloat:
		return cmp.Compare(a.Float(), b.Float())
	}
	return cmp.Compare(a.Int(), b.Int())
}
