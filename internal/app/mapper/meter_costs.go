package mapper

import (
	"math"
	"slices"
	"strings"

	"go.starlark.net/starlark"
)

// About what Starlark takes for an item of a list, for a tuple or string and its place in one, for
// an entry of a dict or set, and for an empty dict.
const itemSize, pairSize, entrySize, dictSize = 16, 64, 128, 512

// builtinCall has not been checked: its built-in may yet refuse the arguments.
type builtinCall struct {
	receiver starlark.Value
	args     starlark.Tuple
	named    []starlark.Tuple
	left     *allowance
}

// costs has what a call of each costly function or method will build.
var costs = map[string]func(builtinCall) float64{
	"list": each(itemSize), "tuple": each(itemSize), "sorted": each(itemSize), "reversed": each(itemSize), "extend": each(itemSize),
	"bytes": each(1), "enumerate": each(pairSize), "zip": zipped,
	"dict": each(entrySize), "set": each(entrySize), "update": each(entrySize),
	"union": combined, "difference": combined, "intersection": combined, "symmetric_difference": combined,
	"keys": ofReceiver(itemSize), "values": ofReceiver(itemSize), "items": ofReceiver(pairSize),
	"lower": ofReceiver(1), "upper": ofReceiver(1), "title": ofReceiver(1), "capitalize": ofReceiver(1),
	"max": scanned, "min": scanned, "all": scanned, "issubset": scanned, "issuperset": scanned,
	"str": stringified, "repr": printed, "print": printed, "fail": printed, "json.encode": printed, "format": formatted,
	"join": joined, "replace": replaced, "split": pieces, "rsplit": pieces, "splitlines": lines,
	"int": parsedInt, "json.decode": decoded,
}

func (c builtinCall) arg(i int) starlark.Value {
	if i < len(c.args) {
		return c.args[i]
	}
	return starlark.None
}

// values returns the arguments, named or not.
func (c builtinCall) values() starlark.Tuple {
	values := slices.Clip(c.args)
	for _, pair := range c.named {
		values = append(values, pair[1])
	}
	return values
}

func textOf(v starlark.Value) string {
	text, _ := v.(starlark.String)
	return string(text)
}

func isRange(v starlark.Value) bool { return v.Type() == "range" }

func length(v starlark.Value) (n float64) {
	items, iterable := v.(starlark.Iterable)
	if known := starlark.Len(v); known >= 0 || !iterable {
		return float64(max(known, 0))
	}
	for range starlark.Elements(items) { // the code points of a string
		n++
	}
	return n
}

func sizeOf(v starlark.Value) float64 {
	switch v.(type) {
	case starlark.Int, starlark.Float:
		return 0
	case starlark.String, starlark.Bytes:
		return float64(starlark.Len(v))
	case *starlark.Dict, *starlark.Set:
		return entrySize * length(v)
	}
	return itemSize * length(v)
}

func each(size float64) func(builtinCall) float64 {
	return func(c builtinCall) (bytes float64) {
		for _, v := range c.values() {
			if _, is := v.(starlark.Iterable); is || size == 1 {
				bytes += size * length(v)
			}
		}
		return bytes
	}
}

func ofReceiver(size float64) func(builtinCall) float64 {
	return func(c builtinCall) float64 { return size * length(c.receiver) }
}

func combined(c builtinCall) float64 { return sizeOf(c.receiver) + each(entrySize)(c) }

func zipped(c builtinCall) float64 {
	shortest := length(c.arg(0))
	for _, v := range c.args {
		shortest = min(shortest, length(v))
	}
	return shortest * float64(pairSize+itemSize*len(c.args))
}

// scanned builds nothing, but would go through a range for ever in one step.
func scanned(c builtinCall) float64 {
	if isRange(c.arg(0)) {
		return sizeOf(c.arg(0))
	}
	return 0
}

func parsedInt(c builtinCall) float64 {
	for _, v := range c.values() {
		if len(textOf(v)) > maxIntDigits {
			return math.Inf(1)
		}
	}
	return 0
}

func decoded(c builtinCall) float64 {
	text := textOf(c.arg(0))
	return float64(len(text) + dictSize*strings.Count(text, "{") + pairSize*strings.Count(text, "[") + 2*itemSize*strings.Count(text, ","))
}

func joined(c builtinCall) (bytes float64) {
	if items, is := c.arg(0).(starlark.Iterable); is {
		for item := range starlark.Elements(items) {
			if _, is := item.(starlark.String); !is {
				break
			}
			bytes += sizeOf(item) + sizeOf(c.receiver)
		}
	}
	return bytes
}

// atMost applies the argument that bounds how many replacements or splits there are.
func atMost(count int, bound starlark.Value) float64 {
	if most, err := starlark.AsInt32(bound); err == nil && most >= 0 {
		return float64(min(count, most))
	}
	return float64(count)
}

func replaced(c builtinCall) float64 {
	text, old := textOf(c.receiver), textOf(c.arg(0))
	count := atMost(strings.Count(text, old), c.arg(2))
	if count == 0 {
		return 0
	}
	return float64(len(text)) + count*float64(len(textOf(c.arg(1)))-len(old))
}

func pieces(c builtinCall) float64 {
	text, count := textOf(c.receiver), 0
	if separator := textOf(c.arg(0)); separator != "" {
		count = strings.Count(text, separator)
	} else {
		for range strings.FieldsSeq(text) {
			count++
		}
	}
	return pairSize * atMost(count, c.arg(1))
}

func lines(c builtinCall) float64 { return pairSize * float64(strings.Count(textOf(c.receiver), "\n")) }
