package mapper

import (
	"math"
	"slices"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"
)

// Starlark counts steps and not bytes, and one step can ask for gigabytes. So a script pays, from its
// allowance, for what its operators and built-ins build.

// The work on an integer outgrows its size.
const maxIntBits, maxIntDigits = 1 << 20, 1 << 14

// hooks are what meter has a script call. No script can spell their names.
var hooks = map[string]func(*allowance, starlark.Value) (starlark.Value, error){
	hookOperand:   func(a *allowance, v starlark.Value) (starlark.Value, error) { return &operand{v, a}, nil },
	hookCollected: func(a *allowance, v starlark.Value) (starlark.Value, error) { a.collect(v); return v, nil },
	hookCopied:    func(a *allowance, v starlark.Value) (starlark.Value, error) { return v, a.spend(sizeOf(v)) },
	hookPrinted:   func(a *allowance, v starlark.Value) (starlark.Value, error) { return v, a.spend(printedSize(v, a)) },
	hookAdded:     meterAddition,
	hookSliced:    meterSlices,
	hookReceiver:  meterMethods,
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
		result, err := b.CallInternal(thread, args, named)
		left.recentWholes.add(result)
		return result, err
	}).BindReceiver(b.Receiver())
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
	if items, is := part.(starlark.Tuple); is { // or it would keep the whole in memory
		part = slices.Clone(items)
	}
	if _, items := part.(starlark.Iterable); items || step != 1 { // any other shares its bytes with the whole
		s.left.owe(sizeOf(part))
		s.left.recentWholes.add(part)
	}
	return part
}

// operand stands on one side of an operator, and so is shown the other.
type operand struct {
	starlark.Value
	left *allowance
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
	o.left.recentWholes.add(result)
	if n, is := result.(starlark.Int); is && intBits(n) > 64 {
		if err = o.left.spend(float64(intBits(n) / 8)); intBits(n) > maxIntBits {
			return nil, errGrowth
		}
	}
	return result, err
}

// meterAddition stands after +=, which copies a string or tuple, and extends a list in place.
func meterAddition(left *allowance, v starlark.Value) (starlark.Value, error) {
	switch items := v.(type) {
	case starlark.String, starlark.Bytes:
		return &operand{v, left}, nil
	case starlark.Tuple:
		return tupleOperand{&operand{v, left}, items}, left.spend(sizeOf(v))
	}
	return v, left.spend(sizeOf(v))
}

// tupleOperand can extend a list.
type tupleOperand struct {
	*operand
	items starlark.Tuple
}

func (t tupleOperand) Iterate() starlark.Iterator { return t.items.Iterate() }

func (o *operand) cost(op syntax.Token, x, y starlark.Value) float64 {
	switch op {
	case syntax.PERCENT:
		return interpolatedSize(x, y, o.left)
	case syntax.STAR:
		return times(x)*sizeOf(y) + times(y)*sizeOf(x)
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
