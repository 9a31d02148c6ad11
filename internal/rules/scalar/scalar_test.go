package scalar_test

import (
	"math"
	"math/big"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/tarski/tarski/internal/rules/scalar"
	_ "github.com/tarski/tarski/internal/seededtest"
	"github.com/tarski/tarski/internal/value"
)

var (
	text    = value.Text
	integer = value.Int
	float   = value.Float
)

// call returns the result as a literal, or the last word of the error's code.
func call(name string, args ...value.Value) string {
	for _, f := range scalar.Overloads(name) {
		if slices.EqualFunc(f.Params, args, func(t value.Type, v value.Value) bool { return v.Type() == t }) {
			v, err := f.Apply(args[0], args[len(args)-1])
			if err != nil {
				return strings.TrimPrefix(err.Code, "rules.eval.")
			}
			return v.Literal()
		}
	}
	return "no such function"
}

func TestIntArithmeticIsExactOrAnError(t *testing.T) {
	edges := []int64{math.MinInt64, math.MinInt64 + 1, -1 << 32, -3037000500, -7, -2, -1, 0, 1, 2, 7, 3037000499, 3037000500, 1 << 31, math.MaxInt64}
	exact := map[string]func(z, x, y *big.Int) *big.Int{
		"+": (*big.Int).Add, "-": (*big.Int).Sub, "*": (*big.Int).Mul, "/": (*big.Int).Quo, "%": (*big.Int).Rem,
	}
	for sign, op := range exact {
		for _, a := range edges {
			for _, b := range edges {
				want := "division_by_zero"
				if b != 0 || sign != "/" && sign != "%" {
					z := op(new(big.Int), big.NewInt(a), big.NewInt(b))
					if want = z.String(); !z.IsInt64() {
						want = "overflow"
					}
				}
				if got := call(sign, integer(a), integer(b)); got != want {
					t.Errorf("%d %s %d: got %s, want %s", a, sign, b, got, want)
				}
			}
		}
	}
}

func TestFunctions(t *testing.T) {
	half := text(strings.Repeat("x", scalar.MaxText/2+1))
	for i, c := range [][2]string{
		{call("abs", integer(-3)), "3"},
		{call("abs", integer(math.MinInt64)), "overflow"},
		{call("abs", float(-1.5)), "1.5"},
		{call("-", float(0)), "0.0"},
		{call("*", float(1e308), float(10)), "overflow"},
		{call("/", float(0), float(0)), "division_by_zero"},
		{call("%", float(-7.5), float(2)), "-1.5"},
		{call("concat", text("a"), text("b")), `"ab"`},
		{call("concat", half, half), "text_too_long"},
		{call("upper", text("é\xffa\uFFFD")), "\"É\\xffA\uFFFD\""},
		{call("lower", text("ÀB")), `"àb"`},
		{call("len", text("héé")), "3"},
		{call("contains", text("abc"), text("bc")), "true"},
		{call("starts_with", text("abc"), text("bc")), "false"},
		{call("text", integer(9007199254740993)), `"9007199254740993"`},
		{call("int", text(" 9007199254740993 ")), "9007199254740993"},
		{call("int", text("1.5")), "conversion"},
		{call("int", float(-1.9)), "-1"},
		{call("int", float(1<<63)), "overflow"},
		{call("int", value.Bool(true)), "1"},
		{call("float", text("-1e3")), "-1000.0"},
		{call("float", text("NaN")), "conversion"},
		{call("float", text("1e999")), "conversion"},
	} {
		if c[0] != c[1] {
			t.Errorf("case %d: got %s, want %s", i, c[0], c[1])
		}
	}
}

func TestTimeReadsWhatIsUnambiguous(t *testing.T) {
	for want, spellings := range map[string][]string{
		"1801387800000": {
			"2027-01-31T09:30:00Z", "2027-01-31t09:30:00z", "2027-01-31T10:30:00+01:00", "2027-01-31T10:30:00+0100", "2027-01-31 09:30",
			"2027-01-31 09:30:00+00", " 2027-01-31 09:30:00 UTC ", "20270131T093000Z", "Sun, 31 Jan 2027 09:30:00 GMT",
			"Sun, 31 Jan 2027 04:30:00 -0500", "January 31, 2027 9:30 am", "2027-01-31 09:30:00 +0000 UTC",
		},
		"1801387800250": {"2027-01-31T09:30:00.250999Z", "2027-01-31 09:30:00,25"},
		"1801353600000": {"2027-01-31", "2027/1/31", "31 January 2027", "Jan 31, 2027", "31-JAN-2027"},
		"conversion":    {"", "01/02/2027", "2027-02-30", "2027-01-31 09:30 CST", "1801387800", "tomorrow", "31 Jan 27"},
	} {
		for _, s := range spellings {
			if got := call("time", text(s)); got != want {
				t.Errorf("%q: got %s, want %s", s, got, want)
			}
		}
	}
}

func TestSumsAreExactWhateverCameAndWent(t *testing.T) {
	for typ, values := range map[value.Type]*rapid.Generator[value.Value]{
		value.TypeInt:   rapid.Map(rapid.Int64(), integer),
		value.TypeFloat: rapid.Map(rapid.Float64(), float),
	} {
		rapid.Check(t, func(t *rapid.T) {
			kept, gone := rapid.SliceOf(values).Draw(t, "kept"), rapid.SliceOf(values).Draw(t, "gone")
			var total scalar.Total
			for _, v := range rapid.Permutation(slices.Concat(kept, gone)).Draw(t, "order") {
				total.Add(v)
			}
			for _, v := range gone {
				total.Remove(v)
			}
			exact := new(big.Rat)
			for _, v := range kept {
				term := big.NewRat(v.Int(), 1)
				if typ == value.TypeFloat {
					term.SetFloat64(v.Float())
				}
				exact.Add(exact, term)
			}
			want, fits := integer(exact.Num().Int64()), exact.Num().IsInt64()
			if f, _ := exact.Float64(); typ == value.TypeFloat {
				want, fits = float(f), !math.IsInf(f, 0)
			}
			if got, err := total.Value(typ); fits != (err == nil) || fits && got != want {
				t.Fatalf("got %v, %v; want %v", got, err, exact)
			}
		})
	}
}

func TestAggregatesOfSomeAndOfNone(t *testing.T) {
	for f, want := range map[scalar.Aggregator][2]string{
		scalar.Count: {"3", "0"}, scalar.Sum: {"29", "0"}, scalar.Min: {"9", ""}, scalar.Max: {"10", ""}, scalar.List: {"[9,10,10]", "[]"},
	} {
		for i, values := range [][]value.Value{{integer(10), integer(9), integer(10)}, nil} {
			if got, ok, _ := f.Reduce(value.TypeInt, values); got.String() != want[i] || ok != (want[i] != "") {
				t.Errorf("%s of %v: got %v, %v", f, values, got, ok)
			}
		}
	}
}
