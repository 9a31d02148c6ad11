package scalar

import (
	"math"
	"math/big"
	"math/bits"
	"slices"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/value"
)

// Aggregator turns the values of many matches into one.
type Aggregator uint8

// The aggregators.
const (
	Count Aggregator = iota
	Sum
	Min
	Max
	List
)

var aggregators = []string{"count", "sum", "min", "max", "list"}

// ParseAggregator returns the aggregator with that name.
func ParseAggregator(name string) (Aggregator, bool) {
	i := slices.Index(aggregators, name)
	return Aggregator(max(i, 0)), i >= 0
}

func (a Aggregator) String() string { return aggregators[a] }

// Reduce aggregates values of type t, one for each match, and may reorder them. ok is false if there
// is no result: for the min or max of nothing, and with an error.
func (a Aggregator) Reduce(t value.Type, values []value.Value) (result value.Value, ok bool, err *diag.Error) {
	switch {
	case a == Count:
		result = value.Int(int64(len(values)))
	case a == Sum:
		var total Total
		for _, v := range values {
			total.Add(v)
		}
		result, err = total.Value(t)
	case a == List:
		result, err = list(values)
	case len(values) == 0:
		return result, false, nil
	case a == Min:
		result = slices.MinFunc(values, value.Compare)
	default:
		result = slices.MaxFunc(values, value.Compare)
	}
	return result, err == nil, err
}

func list(values []value.Value) (value.Value, *diag.Error) {
	slices.SortFunc(values, value.Compare)
	b := []byte{'['}
	for i, v := range values {
		if i > 0 {
			b = append(b, ',')
		}
		if b = v.AppendJSON(b); len(b) >= MaxText {
			return value.Value{}, tooLong("list")
		}
	}
	return value.Text(string(append(b, ']'))), nil
}

// Total is an exact running sum of ints or of floats, so the order of additions and removals never
// shows. The zero Total is empty. Do not copy one that has held a float.
type Total struct {
	high, low uint64
	floats    *big.Float
}

// exact is enough bits for 2^64 floats, from the largest to the least, to add without rounding.
const exact = 1024 + 1074 + 64

// Add adds an int or a float.
func (t *Total) Add(v value.Value) {
	if v.Type() == float {
		t.addFloat(v.Float())
		return
	}
	var carry uint64
	t.low, carry = bits.Add64(t.low, v.Bits(), 0)
	t.high += uint64(v.Int()>>63) + carry
}

// Remove takes back an Add.
func (t *Total) Remove(v value.Value) {
	if v.Type() == float {
		t.addFloat(-v.Float())
		return
	}
	var borrow uint64
	t.low, borrow = bits.Sub64(t.low, v.Bits(), 0)
	t.high -= uint64(v.Int()>>63) + borrow
}

func (t *Total) addFloat(f float64) { t.sum().Add(t.sum(), big.NewFloat(f)) }

func (t *Total) sum() *big.Float {
	if t.floats == nil {
		t.floats = new(big.Float).SetPrec(exact)
	}
	return t.floats
}

// Value returns the sum as an int or a float, rounded or checked for overflow this once.
func (t *Total) Value(as value.Type) (value.Value, *diag.Error) {
	if as == integer {
		if t.high != uint64(int64(t.low)>>63) {
			return outOfRange("the sum", integer)
		}
		return value.Int(int64(t.low)), nil
	}
	f, _ := t.sum().Float64()
	if math.IsInf(f, 0) {
		return outOfRange("the sum", float)
	}
	return value.Float(f), nil
}
