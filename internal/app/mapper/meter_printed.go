package mapper

import (
	"strings"

	"go.starlark.net/starlark"
)

// A list that holds another twice, which holds another twice, and so on, takes little room until it is printed.

// escapeSize is that of \u0000, and scalarSize about that of a number with its comma.
const escapeSize, scalarSize = 6, 16

func printed(c builtinCall) float64 {
	separator := 0
	for _, pair := range c.named {
		separator += len(textOf(pair[1]))
	}
	return printedSize(c.args, c.left) + float64(separator*len(c.args))
}

func stringified(c builtinCall) float64 {
	if _, is := c.arg(0).(starlark.String); is {
		return 0
	}
	return printed(c)
}

func formatted(c builtinCall) float64 {
	format, size := textOf(c.receiver), printedSize(c.values(), c.left)
	if fields := strings.Count(format, "{"); fields > strings.Count(format, "{}") { // those with names may repeat
		size *= float64(fields)
	}
	return float64(len(format)) + size
}

func interpolatedSize(x, y starlark.Value, left *allowance) float64 {
	format := textOf(x)
	if format == "" {
		return 0
	}
	return float64(len(format)) + printedSize(y, left)*float64(max(strings.Count(format, "%("), 1))
}

// printedSize is about the length of a value as text. It stops counting once that cannot be paid for.
func printedSize(v starlark.Value, left *allowance) float64 {
	p := printing{most: float64(*left)}
	p.add(v)
	return p.size
}

type printing struct {
	size, most float64
	// open has the lists and dicts that are being printed: one that holds itself is cut short there.
	open map[starlark.Value]bool
}

func (p *printing) add(v starlark.Value) {
	p.size += scalarSize
	switch v := v.(type) {
	case starlark.String:
		p.addText(string(v))
	case starlark.Bytes:
		p.addText(string(v))
	case starlark.Int:
		p.size += float64((intBits(v) - 64) / 3)
	case *scriptRow:
		p.addText(v.relation)
	case *starlark.List, *starlark.Dict:
		if p.open == nil {
			p.open = map[starlark.Value]bool{}
		}
		if !p.open[v] {
			p.open[v] = true
			p.addItems(v.(starlark.Iterable))
			delete(p.open, v)
		}
	case starlark.Iterable:
		p.addItems(v)
	}
}

func (p *printing) addItems(items starlark.Iterable) {
	dict, _ := items.(*starlark.Dict)
	for item := range starlark.Elements(items) {
		if p.add(item); dict != nil {
			v, _, _ := dict.Get(item) // a key of its own is hashable
			p.add(v)
		}
		if p.size > p.most {
			return
		}
	}
}

func (p *printing) addText(text string) {
	size := len(text)
	for i := range len(text) {
		if text[i] < ' ' || text[i] == 0x7f {
			size += escapeSize - 1
		}
	}
	p.size += float64(size)
}
