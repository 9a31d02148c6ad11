package scalar

import (
	"slices"

	"github.com/tarski/tarski/internal/value"
)

// Comparison is a test of two values of one type.
type Comparison uint8

// The comparisons. Each is next to its opposite.
const (
	Equal Comparison = iota
	NotEqual
	Less
	GreaterOrEqual
	Greater
	LessOrEqual
)

var comparisons = []string{"==", "!=", "<", ">=", ">", "<="}

// ParseComparison returns the comparison with that sign.
func ParseComparison(sign string) (Comparison, bool) {
	i := slices.Index(comparisons, sign)
	return Comparison(max(i, 0)), i >= 0
}

func (c Comparison) String() string { return comparisons[c] }

// Opposite returns the comparison that holds exactly when c does not.
func (c Comparison) Opposite() Comparison { return c ^ 1 }

// Holds compares numbers by size and text byte by byte.
func (c Comparison) Holds(a, b value.Value) bool {
	switch c {
	case Equal:
		return a == b
	case NotEqual:
		return a != b
	case Less:
		return value.Compare(a, b) < 0
	case GreaterOrEqual:
		return value.Compare(a, b) >= 0
	case Greater:
		return value.Compare(a, b) > 0
	}
	return value.Compare(a, b) <= 0
}
