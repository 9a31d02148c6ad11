package mapper

import (
	"errors"
	"maps"
	"reflect"
	"slices"

	"go.starlark.net/starlark"
)

const (
	baseGrowth    = 256 << 20
	growthPerByte = 32

	allowanceKey = "allowance"
)

var errGrowth = errors.New("stopped before it held more than a script may")

// allowance is a thread's account of bytes, in floats, which do not overflow. When it runs out, what the
// script has dropped is given back. It is the same on replay, which a measure of the process's memory would not be.
type allowance struct {
	thread      *starlark.Thread
	most, spent float64
	// collected has gone into comprehensions, whose results no variable holds while they are made.
	// recent has been spent since the last item of one.
	collected, recent float64
	// recentWholes have been built since that item, and wholes before it.
	wholes, recentWholes wholes
}

func allowanceOf(thread *starlark.Thread) *allowance { return thread.Local(allowanceKey).(*allowance) }

// spend pays for what is about to be built.
func (a *allowance) spend(bytes float64) error {
	if !(bytes > 0) { // infinity times nothing is NaN
		bytes = 0
	}
	if a.spent+bytes > a.most {
		built := slices.Concat(a.wholes.pruned(), a.recentWholes.pruned())
		a.spent = min(a.spent, a.collected+heldSize(a.spent, built, a.variables()...))
		if a.spent+max(bytes, a.most/8) > a.most { // with less to spare, it would do little but count
			return errGrowth
		}
	}
	a.owe(bytes)
	return nil
}

// owe pays for what has been built. A debt stops the next spend.
func (a *allowance) owe(bytes float64) { a.spent, a.recent = a.spent+bytes, a.recent+bytes }

func (a *allowance) collect(item starlark.Value) {
	if a.recent > 0 {
		a.collected, a.recent = a.collected+heldSize(a.recent, a.recentWholes, item), 0
		a.wholes, a.recentWholes = append(a.wholes, a.recentWholes...), nil
	}
}

func (a *allowance) variables() (all []starlark.Value) {
	for depth := range a.thread.CallStackDepth() {
		frame := a.thread.DebugFrame(depth)
		for i := range frame.NumLocals() {
			_, v := frame.Local(i)
			all = append(all, unboxed(v))
		}
	}
	outermost := a.thread.DebugFrame(a.thread.CallStackDepth() - 1).Callable().(*starlark.Function)
	return slices.AppendSeq(all, maps.Values(outermost.Globals()))
}

// heldSize is the size of values with all that they hold, or most if that is less.
func heldSize(most float64, built wholes, pending ...starlark.Value) (size float64) {
	seen, texts := map[starlark.Value]bool{}, built.tallies()
	for len(pending) > 0 && size < most {
		v := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		switch v := v.(type) {
		case starlark.String, starlark.Bytes:
			size += float64(texts.count(bytesOf(v)))
		case starlark.Int:
			size += float64((intBits(v) - 64) / 8)
		case starlark.Tuple:
			size, pending = size+itemSize*float64(len(v)), append(pending, v...)
		case *scriptRow:
			for _, cell := range v.cells {
				pending = append(pending, cell[1])
			}
		case *starlark.List, *starlark.Set:
			if !seen[v] {
				seen[v], size = true, size+sizeOf(v)
				pending = slices.AppendSeq(pending, starlark.Elements(v.(starlark.Iterable)))
			}
		case *starlark.Dict:
			if !seen[v] {
				seen[v], size = true, size+sizeOf(v)
				for key, value := range v.Entries() {
					pending = append(pending, key, value)
				}
			}
		case *starlark.Function:
			if !seen[v] {
				seen[v], pending = true, appendEnclosed(pending, v)
			}
		case *starlark.Builtin:
			pending = append(pending, v.Receiver())
		case starlark.Iterable:
			if !isRange(v) { // the bytes or code points of a string
				size += length(v)
			}
		}
	}
	return min(size, most)
}

func appendEnclosed(values []starlark.Value, f *starlark.Function) []starlark.Value {
	for i := range f.NumFreeVars() {
		_, v := f.FreeVar(i)
		values = append(values, v)
	}
	for i := range f.NumParams() {
		values = append(values, f.ParamDefault(i))
	}
	return values
}

// unboxed returns a local variable's value. One that an inner function names is kept in a cell, which
// the library has no call to open.
func unboxed(local starlark.Value) starlark.Value {
	if local == nil || local.Type() != "cell" {
		return local
	}
	field := reflect.ValueOf(local).Elem().Field(0)
	v, _ := reflect.TypeAssert[starlark.Value](reflect.NewAt(field.Type(), field.Addr().UnsafePointer()).Elem()) // it may be unset
	return v
}
