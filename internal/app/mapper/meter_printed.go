package mapper

import (
	"strconv"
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

// formatted counts each argument as often as a field names it.
func formatted(c builtinCall) float64 {
	format, p, next := textOf(c.receiver), printing{most: c.left.most}, 0
	for rest := format; p.size <= p.most; {
		var found bool
		if _, rest, found = strings.Cut(rest, "{"); !found {
			break
		}
		if rest, found = strings.CutPrefix(rest, "{"); found {
			continue
		}
		var field string
		field, rest, _ = strings.Cut(rest, "}")
		if name, _, _ := strings.Cut(strings.TrimSuffix(field, ":"), "!"); name == "" {
			p.add(c.arg(next))
			next++
		} else {
			p.add(c.field(name))
		}
	}
	return float64(len(format)) + p.size
}

func (c builtinCall) field(name string) starlark.Value {
	for _, pair := range c.named {
		if textOf(pair[0]) == name {
			return pair[1]
		}
	}
	i, _ := strconv.Atoi(name) // format refuses any other name
	return c.arg(max(i, 0))
}

func interpolatedSize(x, y starlark.Value, left *allowance) float64 {
	format := textOf(x)
	if format == "" {
		return 0
	}
	dict, is := y.(*starlark.Dict)
	if !is || !strings.Contains(format, "%(") {
		return float64(len(format)) + printedSize(y, left)
	}
	p := printing{most: left.most}
	for field := range strings.SplitSeq(format, "%(") {
		name, _, _ := strings.Cut(field, ")")
		if v, found, _ := dict.Get(starlark.String(name)); found && p.size <= p.most { // a string is hashable
			p.add(v)
		}
	}
	return float64(len(format)) + p.size
}

// printedSize is about the length of a value as text. It stops counting once that cannot be paid for.
func printedSize(v starlark.Value, left *allowance) float64 {
	p := printing{most: left.most}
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
