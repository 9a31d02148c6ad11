package mapper

import (
	"errors"
	"math"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"
)

// Starlark counts steps and not bytes, and one step can ask for gigabytes. So a script pays for
// what its operators and built-ins build. The sum is the same on replay, which a measure of the
// process's memory would not be.
const (
	baseGrowth    = 256 << 20
	growthPerByte = 32
	maxIntBits    = 1 << 14

	allowanceKey = "allowance"
)

var errGrowth = errors.New("stopped before it built more than a script may")

// allowance is the bytes that a thread may still build. It is a float, which does not overflow.
type allowance float64

func allowanceOf(thread *starlark.Thread) *allowance { return thread.Local(allowanceKey).(*allowance) }

func (a *allowance) spend(bytes float64) error {
	if bytes > 0 { // infinity times nothing is NaN
		*a -= allowance(bytes)
	}
	if *a < 0 {
		return errGrowth
	}
	return nil
}

// hooks are what meter has a script call. No script can spell their names.
var hooks = map[string]func(*allowance, starlark.Value) (starlark.Value, error){
	hookOperand:  func(a *allowance, v starlark.Value) (starlark.Value, error) { return &operand{v, a, false}, nil },
	hookGrowing:  func(a *allowance, v starlark.Value) (starlark.Value, error) { return &operand{v, a, true}, nil },
	hookCopied:   func(a *allowance, v starlark.Value) (starlark.Value, error) { return v, a.spend(sizeOf(v)) },
	hookPrinted:  func(a *allowance, v starlark.Value) (starlark.Value, error) { return v, a.spend(printedSize(v, a)) },
	hookSliced:   meterSlices,
	hookReceiver: meterMethods,
}

// withMeters adds the hooks to a script's names, and a metered stand-in for each costly function.
func withMeters(names starlark.StringDict) starlark.StringDict {
	for name, do := range hooks {
		names[name] = starlark.NewBuiltin(name, func(thread *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, _ []starlark.Tuple) (starlark.Value, error) {
			thread.Steps -= 2 // they are not the script's
			return do(allowanceOf(thread), args[0])
		})
	}
	for name, v := range starlark.Universe {
		if costs[name] != nil {
			names[name] = metered(v)
		}
	}
	names["getattr"] = starlark.NewBuiltin("getattr", func(thread *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, named []starlark.Tuple) (starlark.Value, error) {
		v, err := starlark.Universe["getattr"].(starlark.Callable).CallInternal(thread, args, named)
		return metered(v), err
	})
	return names
}

// metered returns, for a costly built-in, one that pays first.
func metered(v starlark.Value) starlark.Value {
	b, is := v.(*starlark.Builtin)
	if !is || costs[b.Name()] == nil {
		return v
	}
	cost := costs[b.Name()]
	return starlark.NewBuiltin(b.Name(), func(thread *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, named []starlark.Tuple) (starlark.Value, error) {
		left := allowanceOf(thread)
		if err := left.spend(cost(builtinCall{b.Receiver(), args, named, left})); err != nil {
			return nil, err
		}
		return b.CallInternal(thread, args, named)
	})
}

// receiver stands before the dot of a costly method.
type receiver struct{ starlark.HasAttrs }

func meterMethods(_ *allowance, v starlark.Value) (starlark.Value, error) {
	if v, is := v.(starlark.HasAttrs); is {
		return receiver{v}, nil
	}
	return v, nil
}

func (r receiver) Attr(name string) (starlark.Value, error) {
	v, err := r.HasAttrs.Attr(name)
	return metered(v), err
}

// sliced stands before the brackets of a slice. Slice cannot fail, so a debt stops the next operation.
type sliced struct {
	starlark.Sliceable
	left *allowance
}

func meterSlices(left *allowance, v starlark.Value) (starlark.Value, error) {
	if v, is := v.(starlark.Sliceable); is && !isRange(v) {
		return sliced{v, left}, left.spend(0)
	}
	return v, nil
}

func (s sliced) Slice(start, end, step int) starlark.Value {
	part := s.Sliceable.Slice(start, end, step)
	if _, list := part.(*starlark.List); list || step != 1 { // any other shares its bytes with the whole
		*s.left -= allowance(sizeOf(part))
	}
	return part
}

// operand stands on one side of an operator, and so is shown the other.
type operand struct {
	starlark.Value
	left *allowance
	// replaces is true if the result takes the place of what it was made from, as in s = s + x.
	replaces bool
}

func (o *operand) Binary(op syntax.Token, other starlark.Value, side starlark.Side) (starlark.Value, error) {
	x, y := other, o.Value
	if side == starlark.Left {
		x, y = y, x
	}
	if err := o.left.spend(o.cost(op, x, y)); err != nil {
		return nil, err
	}
	result, err := starlark.Binary(op, x, y)
	if n, is := result.(starlark.Int); is && intBits(n) > maxIntBits {
		return nil, o.left.spend(math.Inf(1))
	}
	return result, err
}

func (o *operand) cost(op syntax.Token, x, y starlark.Value) float64 {
	switch {
	case op == syntax.PERCENT:
		return interpolatedSize(x, y, o.left)
	case op == syntax.STAR:
		return times(x)*sizeOf(y) + times(y)*sizeOf(x)
	case o.replaces:
		return min(sizeOf(x), sizeOf(y))
	}
	return sizeOf(x) + sizeOf(y)
}

func times(v starlark.Value) float64 {
	if n, is := v.(starlark.Int); is && n.Sign() > 0 {
		return min(float64(n.Float()), math.MaxInt64)
	}
	return 0
}

func intBits(n starlark.Int) int {
	if _, small := n.Int64(); small {
		return 64
	}
	return n.BigInt().BitLen()
}
