package mapper

import (
	"fmt"
	"strings"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"
)

// Starlark counts steps and not bytes, and one step can ask for gigabytes. So a script is rewritten
// to pay, beforehand, for each operation whose result can be far larger than its operands. The sum
// is the same on replay, which a measure of the process's memory would not be.
const (
	maxGrowth = 256 << 20
	itemSize  = 16
	// rangeItemSize allows for the tuple that enumerate or zip makes of each number.
	rangeItemSize = 64

	// No script can spell these names.
	meterOperand, meterAddend, meterCallee, spentKey = "$operand", "$addend", "$callee", "spent"
)

var errGrowth = fmt.Errorf("stopped before it built more than %d MiB", maxGrowth>>20)

// meter rewrites a file that has not been resolved.
func meter(file *syntax.File) {
	var metered []func()
	wrap := func(name string, e *syntax.Expr) {
		metered = append(metered, func() {
			start, end := (*e).Span()
			*e = &syntax.CallExpr{Fn: &syntax.Ident{NamePos: start, Name: name}, Lparen: start, Args: []syntax.Expr{*e}, Rparen: end}
		})
	}
	lazy := map[syntax.Expr]bool{} // a range that is only looped over or searched takes no room
	syntax.Walk(file, func(n syntax.Node) bool {
		switch n := n.(type) {
		case *syntax.ForStmt:
			lazy[n.X] = true
		case *syntax.ForClause:
			lazy[n.X] = true
		case *syntax.BinaryExpr:
			_, literal := n.Y.(*syntax.Literal)
			if lazy[n.Y] = n.Op == syntax.IN || n.Op == syntax.NOT_IN; n.Op == syntax.STAR || n.Op == syntax.PLUS && !literal {
				wrap(meterOperand, &n.Y)
			}
		case *syntax.AssignStmt:
			switch n.Op {
			case syntax.STAR_EQ:
				wrap(meterOperand, &n.RHS)
			case syntax.PLUS_EQ: // a list is extended in place, so it must meet the value itself
				wrap(meterAddend, &n.RHS)
			}
		case *syntax.CallExpr:
			name, _ := n.Fn.(*syntax.Ident)
			if method, is := n.Fn.(*syntax.DotExpr); is {
				name = method.Name
			}
			if name != nil && growth[name.Name] != nil && (name.Name != "range" || !lazy[n]) {
				wrap(meterCallee, &n.Fn)
			}
		}
		return true
	})
	for _, rewrite := range metered {
		rewrite()
	}
}

// hook returns a function for meter to insert. Its two steps are not the script's.
func hook(name string, do func(*starlark.Thread, starlark.Value) (starlark.Value, error)) *starlark.Builtin {
	return starlark.NewBuiltin(name, func(thread *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, _ []starlark.Tuple) (starlark.Value, error) {
		thread.Steps -= 2
		return do(thread, args[0])
	})
}

// spend counts in floats, which do not overflow.
func spend(thread *starlark.Thread, bytes float64) error {
	if !(bytes > 0) { // infinity times nothing is NaN
		return nil
	}
	spent, _ := thread.Local(spentKey).(float64)
	if spent+bytes > maxGrowth {
		return errGrowth
	}
	thread.SetLocal(spentKey, spent+bytes)
	return nil
}

func sizeOf(v starlark.Value) float64 {
	switch v.(type) {
	case starlark.String, starlark.Bytes:
		return float64(starlark.Len(v))
	}
	return itemSize * float64(max(starlark.Len(v), 0))
}

func meteredAddend(thread *starlark.Thread, v starlark.Value) (starlark.Value, error) {
	return v, spend(thread, sizeOf(v))
}

// operand stands on the right of + or *, and so is shown the left.
type operand struct {
	starlark.Value
	thread *starlark.Thread
}

func meteredOperand(thread *starlark.Thread, v starlark.Value) (starlark.Value, error) {
	return &operand{v, thread}, nil
}

func (right *operand) Binary(op syntax.Token, left starlark.Value, _ starlark.Side) (starlark.Value, error) {
	x, xInt := left.(starlark.Int)
	y, yInt := right.Value.(starlark.Int)
	var cost float64
	switch {
	case op == syntax.PLUS:
		cost = min(sizeOf(left), sizeOf(right.Value))
	case xInt && yInt:
		cost = words(x) * words(y) // the work, which outgrows the result
	case xInt:
		cost = float64(x.Float()) * sizeOf(right.Value)
	case yInt:
		cost = float64(y.Float()) * sizeOf(left)
	}
	if err := spend(right.thread, cost); err != nil {
		return nil, err
	}
	return starlark.Binary(op, left, right.Value)
}

func words(n starlark.Int) float64 {
	if _, small := n.Int64(); small {
		return 0
	}
	return float64(n.BigInt().BitLen() / 64)
}

// growth has what a call of each costly built-in will build. Arguments that it will refuse cost nothing.
var growth = map[string]func(thread *starlark.Thread, b *starlark.Builtin, args starlark.Tuple) float64{
	"range": func(thread *starlark.Thread, b *starlark.Builtin, args starlark.Tuple) float64 {
		numbers, _ := b.CallInternal(thread, args, nil)
		return rangeItemSize * float64(starlark.Len(numbers))
	},
	"extend": func(_ *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple) float64 { return sizeOf(args[0]) },
	"join": func(_ *starlark.Thread, b *starlark.Builtin, args starlark.Tuple) (bytes float64) {
		if items, is := args[0].(starlark.Iterable); is {
			for item := range starlark.Elements(items) {
				bytes += sizeOf(item) + sizeOf(b.Receiver())
			}
		}
		return bytes
	},
	"replace": func(_ *starlark.Thread, b *starlark.Builtin, args starlark.Tuple) float64 {
		var old, replacement string
		most := -1
		if starlark.UnpackPositionalArgs("", args, nil, 2, &old, &replacement, &most) != nil {
			return 0
		}
		text, _ := starlark.AsString(b.Receiver())
		count := strings.Count(text, old)
		if most >= 0 {
			count = min(count, most)
		}
		return float64(count) * float64(len(replacement)-len(old))
	},
}

func meteredCallee(_ *starlark.Thread, v starlark.Value) (starlark.Value, error) {
	b, is := v.(*starlark.Builtin)
	if !is || growth[b.Name()] == nil {
		return v, nil // the script's own function of that name
	}
	return starlark.NewBuiltin(b.Name(), func(thread *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, named []starlark.Tuple) (starlark.Value, error) {
		if len(args) > 0 {
			if err := spend(thread, growth[b.Name()](thread, b, args)); err != nil {
				return nil, err
			}
		}
		return b.CallInternal(thread, args, named)
	}), nil
}
