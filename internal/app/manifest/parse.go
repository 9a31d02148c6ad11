// Package manifest owns a TOML file as a tree of keys that know their place in it. Reading a key
// declares it; whatever nobody read is reported as unknown. It knows nothing of what keys mean.
package manifest

import (
	"errors"
	"fmt"
	"sort"
	"strings"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/tarski/tarski/internal/diag"
)

// File is a parsed manifest, and the problems found in it so far.
type File struct {
	Root *Key

	source     diag.Source
	lineStarts []int
	problems   diag.List
}

// Parse reads TOML. It fails only if the text is not TOML, or has too many keys.
func Parse(source diag.Source) (*File, *diag.Error) {
	f := &File{source: source, lineStarts: []int{0}}
	for i := range len(source.Text) {
		if source.Text[i] == '\n' {
			f.lineStarts = append(f.lineStarts, i+1)
		}
	}
	if offset, over := tooLarge(source.Text); over {
		return nil, f.place(diag.New("app.too_large", "a manifest may have %d keys and tables, nested %d deep", maxKeys, maxDepth).WithClass(diag.TooLarge), offset)
	}
	values := map[string]any{}
	if err := toml.Unmarshal([]byte(source.Text), &values); err != nil {
		offset := 0
		if bad, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, column := bad.Position()
			offset = min(f.lineStarts[min(line, len(f.lineStarts))-1]+column-1, len(source.Text))
		}
		// The library names a character by its first byte, so a pasted no-break space would read as Â.
		message, rest := strings.TrimPrefix(err.Error(), "toml: "), source.Text[offset:]
		if r, size := utf8.DecodeRuneInString(rest); size > 1 {
			message = strings.Replace(message, fmt.Sprintf("%#U", rest[0]), fmt.Sprintf("%#U", r), 1)
		}
		return nil, f.place(diag.New("manifest.syntax", "%s", message), offset)
	}
	f.Root = f.grow(nil, "", values)
	f.locate()
	return f, nil
}

// The decoder compares each key with all those before it in its table, and recurses on each dot.
const maxKeys, maxDepth = 30_000, 1000

// tooLarge finds the first key that is past a limit. It leaves syntax to the decoder.
func tooLarge(text string) (offset int, over bool) {
	count := 0
	var visit func(n *unstable.Node, depth int)
	visit = func(n *unstable.Node, depth int) {
		if n.Kind == unstable.KeyValue || n.Kind == unstable.Table || n.Kind == unstable.ArrayTable {
			count++
			for names := n.Key(); !over && names.Next(); {
				depth++
				offset, over = int(names.Node().Raw.Offset), count > maxKeys || depth > maxDepth
			}
		}
		for children := n.Children(); !over && children.Next(); {
			visit(children.Node(), depth)
		}
	}
	var parser unstable.Parser
	for parser.Reset([]byte(text)); !over && parser.NextExpression(); {
		visit(parser.Expression(), 0)
	}
	return offset, over
}

// Problems returns what was wrong with the keys that were read, and an error for each that was not.
func (f *File) Problems() diag.List {
	f.Root.reportUnread()
	return f.problems
}

func (f *File) place(e *diag.Error, offset int) *diag.Error {
	line := sort.SearchInts(f.lineStarts, offset+1)
	rest := f.source.Text[f.lineStarts[line-1]:]
	e.Excerpt, _, _ = strings.Cut(rest, "\n")
	return e.At(diag.Pos{File: f.source.Name, Line: line, Col: 1 + utf8.RuneCountInString(rest[:offset-f.lineStarts[line-1]])})
}

const unplaced = -1

func (f *File) grow(parent *Key, name string, v any) *Key {
	k := &Key{Name: name, file: f, parent: parent, value: v, offset: unplaced}
	switch v := v.(type) {
	case map[string]any:
		k.members = make(map[string]*Key, len(v))
		for name, member := range v {
			k.members[name] = f.grow(k, name, member)
		}
	case []any:
		for _, item := range v {
			k.items = append(k.items, f.grow(k, "", item))
		}
	}
	return k
}

// locate gives every key its offset, which the decoder does not keep.
func (f *File) locate() {
	opened := map[*Key]int{} // how many [[headers]] each array has had so far
	descend := func(k *Key, names unstable.Iterator) *Key {
		for names.Next() {
			if n := opened[k]; n > 0 {
				k = k.items[n-1]
			}
			k = k.members[string(names.Node().Data)]
			if k.offset == unplaced {
				k.offset = int(names.Node().Raw.Offset)
			}
		}
		return k
	}
	var within func(k *Key, v *unstable.Node)
	within = func(k *Key, v *unstable.Node) {
		for i, children := 0, v.Children(); children.Next(); i++ {
			child := children.Node()
			if v.Kind == unstable.InlineTable {
				within(descend(k, child.Key()), child.Value())
				continue
			}
			if child.Raw.Length > 0 {
				k.items[i].offset = int(child.Raw.Offset)
			}
			within(k.items[i], child)
		}
	}
	var parser unstable.Parser
	parser.Reset([]byte(f.source.Text))
	for table := f.Root; parser.NextExpression(); {
		e := parser.Expression()
		if e.Kind == unstable.KeyValue {
			within(descend(table, e.Key()), e.Value())
			continue
		}
		table = descend(f.Root, e.Key())
		if e.Kind == unstable.ArrayTable {
			opened[table]++
			table = table.items[opened[table]-1]
		}
		table.offset = int(e.Child().Raw.Offset)
	}
}
