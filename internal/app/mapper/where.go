package mapper

import (
	"slices"
	"strings"

	"github.com/tarski/tarski/internal/app/manifest"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/value"
)

// condition is one entry of where. path is its place in the observation, and element its place in
// the elements of each. One with both tests the observation only if that has it and no element does.
type condition struct {
	path, element *path
	oneOf         []value.Value
}

// readWhere takes nested tables as steps, since that is what TOML makes of an unquoted dotted key.
func (m *mapper) readWhere(table *manifest.Key, prefix string, from origin) {
	for _, key := range table.Entries() {
		if key.IsTable() && len(key.Entries()) > 0 && strings.Count(prefix, ".") < maxDepth {
			m.readWhere(key, prefix+key.Name+".", from)
			continue
		}
		p := m.readPath(key, prefix+key.Name, from)
		if p == nil {
			continue
		}
		if len(key.Items()) == 0 {
			key.Invalid("an empty list matches nothing")
		}
		c := m.place(key, p)
		if c.path != nil {
			p = c.path
		}
		for _, item := range key.Items() {
			v, ok := item.Scalar()
			switch typ, known := m.knownType(p); {
			case !ok:
			case known && typ != v.Type() && (typ != value.TypeFloat || v.Type() != value.TypeInt):
				item.Invalid("%s is %s, so it is never %s", p.text, typ, v.Literal())
			case m.isAt(p, "outcome") && !slices.Contains(outcomes, v.String()):
				item.Invalid("an outcome is one of %s", strings.Join(outcomes, ", ")).Suggest(v.String(), outcomes)
			}
			c.oneOf = append(c.oneOf, v)
		}
		m.where = append(m.where, c)
	}
}

// place returns a condition with the places that its path may mean.
func (m *mapper) place(key *manifest.Key, p *path) condition {
	switch {
	case !p.varies():
		return condition{path: p}
	case len(p.steps) == 0, m.receipt && !slices.Contains(m.members, p.steps[0]):
		return condition{element: p}
	}
	// Which receipts a mapper sees is never left to what a provider puts in its elements.
	outer := m.readPath(key, p.text, inPayload)
	switch {
	case outer == nil:
	case m.isAt(outer, "outcome") && !slices.ContainsFunc(key.Items(), meansOutcome):
		outer = nil
	case m.isAt(outer, "outcome"), m.isAt(outer, "response", "status"):
		p = nil
	}
	return condition{path: outer, element: p}
}

func meansOutcome(item *manifest.Key) bool {
	v, _ := item.Scalar()
	return slices.Contains(outcomes, v.String())
}

// holds tests the conditions that are on the parsed body, or all the others. It leaves those that
// pick elements in r.filters.
func (r *run) holds(m *mapper, slots []found, onBody bool) (bool, *diag.Error) {
	for _, c := range m.where {
		switch {
		case (c.path != nil && c.path.origin == inResponse) != onBody:
		case c.element != nil && (c.path == nil || !has(c.path, slots) || r.anyElementHas(m, c.element, slots)):
			r.filters = append(r.filters, c)
		default:
			if ok, err := r.meets(m, c.path, c.oneOf, slots); !ok {
				return false, err
			}
		}
	}
	return true, nil
}

// has counts a null as being there.
func has(p *path, slots []found) bool {
	_, why := follow(p.route, slots)
	return p.route == nil || why != absent && why != blocked
}

// anyElementHas is false if there is no array, whatever the reason: the observation may be another mapper's.
func (r *run) anyElementHas(m *mapper, p *path, slots []found) (some bool) {
	if m.each.origin == inResponse {
		document, err := r.bodyJSON(m, slots)
		if err != nil || document == "" {
			return false
		}
		m.nodes.roots[inResponse].scan(document, slots)
	}
	if list, why := follow(m.each.route, slots); why == present && list[0] == '[' {
		elements(list, func(_ int, element string) bool {
			m.nodes.roots[inElement].scan(element, slots)
			some = element != "null" && has(p, slots)
			return !some
		})
	}
	return some
}

// meets reports whether a path has one of the values.
func (r *run) meets(m *mapper, p *path, oneOf []value.Value, slots []found) (bool, *diag.Error) {
	if v, ok := r.direct(m, p, slots); ok {
		return slices.Contains(oneOf, v), nil
	}
	raw, why := follow(p.route, slots)
	if why == ambiguous {
		return false, r.missed(m, p, raw, why)
	}
	return why == present && slices.ContainsFunc(oneOf, func(want value.Value) bool {
		got, ok := r.convert(raw, want.Type())
		return ok && got == want
	}), nil
}
