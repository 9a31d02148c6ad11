package mapper

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tarski/tarski/internal/value"
)

// node is one step in the tree of all the paths that a mapper reads. The tree lets one pass over
// a document find every path, and see a key that is there twice.
type node struct {
	slot     int
	name     string
	index    int  // name as an array index, or -1
	anyCase  bool // the children are header names
	children []*node
}

// tree has a root for each origin that is a JSON document.
type tree struct {
	roots [inElement + 1]*node
	size  int
}

// found is what a scan saw at a node: the JSON there, or "" if there was none.
type found struct {
	raw   string
	twice bool
}

func (t *tree) add(name string) *node {
	n := &node{slot: t.size, name: name, index: -1}
	if i, err := strconv.Atoi(name); err == nil && i >= 0 && strconv.Itoa(i) == name {
		n.index = i
	}
	t.size++
	return n
}

// route returns the nodes from a root along the steps, adding those that are new.
func (t *tree) route(from origin, steps []string) []*node {
	if t.roots[from] == nil {
		t.roots[from] = t.add("")
	}
	route := []*node{t.roots[from]}
	for i, step := range steps {
		parent := route[i]
		at := slices.IndexFunc(parent.children, func(n *node) bool { return n.name == step })
		if at < 0 {
			at, parent.children = len(parent.children), append(parent.children, t.add(step))
		}
		route = append(route, parent.children[at])
	}
	return route
}

// scan fills the slots of n and of the nodes below it. Those below a missing node are left stale.
func (n *node) scan(raw string, slots []found) {
	slots[n.slot] = found{raw: raw}
	for _, child := range n.children {
		slots[child.slot] = found{}
	}
	switch {
	case len(n.children) == 0:
	case raw[0] == '{':
		members(raw, func(name, raw string) bool {
			for _, child := range n.children {
				switch {
				case child.name != name && (!n.anyCase || !strings.EqualFold(child.name, name)):
				case slots[child.slot].raw != "":
					slots[child.slot].twice = true
				default:
					child.scan(raw, slots)
				}
			}
			return true
		})
	case raw[0] == '[':
		elements(raw, func(i int, raw string) bool {
			for _, child := range n.children {
				if child.index == i {
					child.scan(raw, slots)
				}
			}
			return true
		})
	}
}

// members and elements use gjson only to find where values start and end: its own decoding
// replaces lone surrogates and rounds integers.
func members(object string, visit func(name, raw string) bool) {
	gjson.Result{Type: gjson.JSON, Raw: object}.ForEach(func(key, v gjson.Result) bool {
		return visit(value.Unquote(key.Raw), v.Raw)
	})
}

func elements(array string, visit func(i int, raw string) bool) {
	gjson.Result{Type: gjson.JSON, Raw: array}.ForEach(func(key, v gjson.Result) bool {
		return visit(int(key.Num), v.Raw)
	})
}

func trimSpace(document string) string { return strings.Trim(document, " \t\r\n") }

// miss is why a path has no value.
type miss uint8

const (
	present miss = iota
	absent
	null
	ambiguous
	blocked // by a value that cannot have the next step
)

// follow returns the JSON at the end of a route. If there is none, it returns the reason, and the
// last value on the way.
func follow(route []*node, slots []found) (raw string, why miss) {
	why = absent
	for _, n := range route {
		switch f := slots[n.slot]; {
		case f.twice:
			return raw, ambiguous
		case f.raw == "null":
			return raw, null
		case f.raw != "":
			raw, why = f.raw, present
		case raw == "" || raw[0] == '{' || raw[0] == '[' && n.index >= 0:
			return raw, absent
		default:
			return raw, blocked
		}
	}
	return raw, why
}
