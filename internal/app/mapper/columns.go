package mapper

import (
	"fmt"
	"slices"

	"github.com/tarski/tarski/internal/app/manifest"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/value"
)

// column says where one column's value comes from.
type column struct {
	value.Column
	// path is nil for a constant.
	path     *path
	asJSON   bool
	optional bool
	fallback value.Value
}

func (c *column) varies() bool { return c.path != nil && c.path.varies() }

// readColumns reads each, columns and defaults, for the mapper's one target.
func (m *mapper) readColumns(entry *manifest.Key) {
	each, columns, defaults := entry.Get("each"), entry.Get("columns"), entry.Get("defaults")
	from := inPayload
	if each.Set() {
		from, m.each = inElement, m.readPath(each, each.Text(), inPayload)
		m.nodes.route(inElement, nil)
		if m.each != nil && m.each.route == nil {
			each.Errorf("mapper.path.invalid", "%s is never an array", m.each.text)
		}
	}
	if len(m.targets) == 0 {
		return
	}
	relation := m.targets[0].relation
	m.columns = make([]column, len(relation.Columns))
	for i, c := range relation.Columns {
		m.columns[i].Column = c
	}
	for _, key := range columns.Entries() {
		if i := key.Column(key.Name, relation.Name, relation.Columns); i >= 0 {
			m.readColumn(key, &m.columns[i], from)
		}
	}
	for _, key := range defaults.Entries() {
		if i := key.Column(key.Name, relation.Name, relation.Columns); i >= 0 {
			m.columns[i].readDefault(key)
		}
	}
	if columns.Failed() || defaults.Failed() {
		return // a misspelt column is not a missing one as well
	}
	for _, c := range m.columns {
		if c.path == nil && !c.optional {
			columns.Errorf("mapper.column.missing", "nothing fills the column %q of %s", c.Name, relation.Name).
				WithHint("give it a path in columns, or a value in defaults")
		}
	}
}

func (m *mapper) readColumn(key *manifest.Key, c *column, from origin) {
	if c.asJSON = key.IsTable(); c.asJSON {
		key = key.Need("json")
	}
	text := key.Text()
	if key.Failed() {
		return
	}
	if c.path = m.readPath(key, text, from); c.path == nil {
		return
	}
	typ, known := m.knownType(c.path)
	if c.asJSON {
		if typ, known = value.TypeText, true; c.path.route == nil {
			key.Errorf("mapper.path.invalid", "%s is not a place in a JSON document", text)
		}
	}
	widens := typ == value.TypeInt && c.Type == value.TypeFloat && c.path.route != nil
	if known && typ != c.Type && !widens {
		key.Errorf("mapper.column.type", "this gives %s, and the column %q is %s", typ, c.Name, c.Type)
	}
}

func (c *column) readDefault(key *manifest.Key) {
	v, ok := key.Scalar()
	if !ok {
		return
	}
	if c.fallback, c.optional = Convert(string(v.AppendJSON(nil)), c.Type); !c.optional {
		key.Errorf("mapper.column.type", "the default is %s, and the column %q is %s", v.Type(), c.Name, c.Type)
	}
}

// fill emits the mapper's row, or one for each element.
func (r *run) fill(m *mapper, slots []found) *diag.Error {
	t, shared := m.targets[0], make(value.Row, len(m.columns))
	if err := r.cells(m, shared, slots, false); err != nil {
		return err
	}
	if m.each == nil {
		return r.emit(t, shared)
	}
	list, why := follow(m.each.route, slots)
	switch {
	case why != present:
		return r.missed(m, m.each, list, why)
	case list[0] != '[':
		return refuse(m.each.pos, "mapper.field.type", "%s is %s, and each needs an array", m.each.text, shorten(list))
	case !slices.ContainsFunc(t.key, func(i int) bool { return m.columns[i].varies() }):
		r.replace(t, shared) // even if there are no elements
	}
	var err *diag.Error
	elements(list, func(i int, element string) bool {
		r.index = i
		m.nodes.roots[inElement].scan(element, slots)
		for _, c := range r.filters {
			var kept bool
			if kept, err = r.meets(m, c.element, c.oneOf, slots); !kept {
				return err == nil
			}
		}
		row := slices.Clone(shared)
		if err = r.cells(m, row, slots, true); err == nil {
			err = r.emit(t, row)
		}
		return err == nil
	})
	return err
}

// cells sets the columns that vary with the element, or all the others.
func (r *run) cells(m *mapper, row value.Row, slots []found, varying bool) (err *diag.Error) {
	for i := range m.columns {
		if c := &m.columns[i]; c.varies() == varying {
			if row[i], err = r.cell(m, c, slots); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *run) cell(m *mapper, c *column, slots []found) (value.Value, *diag.Error) {
	if c.path == nil {
		return c.fallback, nil
	}
	if v, ok := r.direct(m, c.path, slots); ok {
		return v, nil
	}
	raw, why := follow(c.path.route, slots)
	switch {
	case c.optional && (why == absent || why == null):
		return c.fallback, nil
	case why != present:
		return value.Value{}, r.missed(m, c.path, raw, why)
	case c.asJSON:
		if text, ok := compact(raw); ok {
			return value.Text(text), nil
		}
	default:
		if v, ok := r.convert(raw, c.Type); ok {
			return own(v), nil
		}
	}
	err := refuse(c.path.pos, "mapper.field.type", "%s is %s, and the column %q of %s is %s",
		r.spell(m, c.path), shorten(raw), c.Name, m.targets[0].relation.Name, c.Type)
	switch {
	case c.Type == value.TypeText && !c.asJSON:
		return value.Value{}, err.WithHint("to keep it as JSON text, write %s = { json = %q }", c.Name, c.path.text)
	case c.Type == value.TypeInt && isNumber(raw):
		return value.Value{}, err.WithHint("an int is a whole number that fits in 64 bits")
	}
	return value.Value{}, err
}

// missed says why a path has no value. last is the last value on the way to it.
func (r *run) missed(m *mapper, p *path, last string, why miss) *diag.Error {
	switch name := r.spell(m, p); {
	case why == ambiguous:
		return refuse(p.pos, "mapper.field.duplicate", "%s is ambiguous: a key on the way is there twice, in %s", name, shorten(last))
	case why == blocked:
		return refuse(p.pos, "mapper.field.type", "%s leads into %s, which has no such fields", name, shorten(last))
	case why == null:
		return refuse(p.pos, "mapper.field.missing", "%s is null", name)
	case last == "":
		return refuse(p.pos, "mapper.field.missing", "%s is missing: the receipt has no body", name)
	default:
		return refuse(p.pos, "mapper.field.missing", "%s is missing", name)
	}
}

func (r *run) spell(m *mapper, p *path) string {
	if p.origin == inElement {
		return fmt.Sprintf("%s in element %d of %s", p.text, r.index, m.each.text)
	}
	return p.text
}
