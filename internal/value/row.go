package value

import (
	"encoding/binary"
	"errors"
	"math"
	"slices"
	"strings"
)

// Row is one fact's values, in column order.
type Row []Value

// CompareRows orders rows by their first differing value.
func CompareRows(a, b Row) int { return slices.CompareFunc(a, b, Compare) }

// Pick returns the values at the given columns.
func (r Row) Pick(columns []int) Row {
	picked := make(Row, len(columns))
	for i, c := range columns {
		picked[i] = r[c]
	}
	return picked
}

// Fact spells the row as a rule would: name("a", 1).
func (r Row) Fact(relation string) string {
	literals := make([]string, len(r))
	for i, v := range r {
		literals[i] = v.Literal()
	}
	return relation + "(" + strings.Join(literals, ", ") + ")"
}

// AppendKey appends bytes that differ for any two different rows. They are stored and hashed
// into effect ids, so the form never changes.
func (r Row) AppendKey(b []byte) []byte {
	for _, v := range r {
		b = append(b, byte(v.typ))
		if v.typ == TypeText {
			b = append(binary.AppendUvarint(b, uint64(len(v.text))), v.text...)
		} else {
			b = binary.AppendUvarint(b, v.bits)
		}
	}
	return b
}

// MarshalBinary returns the row's key.
func (r Row) MarshalBinary() ([]byte, error) { return r.AppendKey(nil), nil }

var errBadRow = errors.New("malformed row")

// UnmarshalBinary reads what MarshalBinary wrote.
func (r *Row) UnmarshalBinary(b []byte) error {
	*r = nil
	for len(b) > 0 {
		typ := Type(b[0])
		n, size := binary.Uvarint(b[1:])
		if typ > TypeBool || size <= 0 {
			return errBadRow
		}
		b = b[1+size:]
		switch {
		case typ == TypeBool && n > 1, typ == TypeFloat && (math.IsNaN(math.Float64frombits(n)) || math.IsInf(math.Float64frombits(n), 0)):
			return errBadRow
		case typ != TypeText:
			*r = append(*r, FromBits(typ, n))
		case n > uint64(len(b)):
			return errBadRow
		default:
			*r, b = append(*r, Text(string(b[:n]))), b[n:]
		}
	}
	return nil
}
