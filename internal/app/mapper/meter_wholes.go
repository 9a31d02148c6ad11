package mapper

import (
	"cmp"
	"slices"
	"sort"
	"unsafe"
	"weak"

	"go.starlark.net/starlark"
)

// minWhole is about what a script can build uncounted in a step or two anyway.
const minWhole = 1024

// wholes are long strings that a script has built. Any part of one, which slices, indexes, loops and many
// methods give, keeps all of it in memory. One that has been freed has no part left, so the count does
// not depend on when the collector ran.
type wholes []whole

type whole struct {
	start weak.Pointer[byte]
	size  int
}

func (w *wholes) add(v starlark.Value) {
	if text := bytesOf(v); len(text) >= minWhole {
		*w = append(*w, whole{weak.Make(unsafe.StringData(text)), len(text)})
	}
}

// addAll is for decoded JSON.
func (w *wholes) addAll(v starlark.Value) {
	switch w.add(v); v := v.(type) {
	case *starlark.List:
		for item := range v.Elements() {
			w.addAll(item)
		}
	case *starlark.Dict:
		for key, member := range v.Entries() {
			w.add(key)
			w.addAll(member)
		}
	}
}

// pruned forgets those that have been freed.
func (w *wholes) pruned() wholes {
	*w = slices.DeleteFunc(*w, func(one whole) bool { return one.start.Value() == nil })
	return *w
}

// tally is a whole, and the bytes of its parts that have been met.
type tally struct {
	text string
	met  int
}

// tallies are in order of address, and do not overlap.
type tallies []tally

func (w wholes) tallies() (all tallies) {
	for _, one := range w {
		if start := one.start.Value(); start != nil {
			all = append(all, tally{text: unsafe.String(start, one.size)})
		}
	}
	slices.SortFunc(all, func(a, b tally) int {
		return cmp.Or(cmp.Compare(address(a.text), address(b.text)), len(b.text)-len(a.text))
	})
	var reached uintptr
	return slices.DeleteFunc(all, func(t tally) bool { // an operation may give back what it was given
		inside := address(t.text) < reached
		reached = max(reached, t.end())
		return inside
	})
}

// count returns what a string adds, where a whole counts as itself or as its parts, whichever is more.
func (all tallies) count(part string) int {
	i := sort.Search(len(all), func(i int) bool { return all[i].end() > address(part) })
	if part == "" || i == len(all) || address(all[i].text) > address(part) {
		return len(part)
	}
	t, before := &all[i], 0
	if t.met > 0 {
		before = max(len(t.text), t.met)
	}
	t.met += len(part)
	return max(len(t.text), t.met) - before
}

func (t tally) end() uintptr { return address(t.text) + uintptr(len(t.text)) }

func address(text string) uintptr { return uintptr(unsafe.Pointer(unsafe.StringData(text))) }

func bytesOf(v starlark.Value) string {
	if b, is := v.(starlark.Bytes); is {
		return string(b)
	}
	return textOf(v)
}
