package mapper

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tarski/tarski/internal/classify"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/rules/check"
	"github.com/tarski/tarski/internal/value"
)

// What one observation may become. Text that many rows share counts for each of them.
const (
	maxRows      = 1_000_000
	maxTextBytes = 256 << 20
)

// mapper is one [[mappers]] entry. It has either a script, or columns for its one target.
type mapper struct {
	pos            diag.Pos
	kind, intent   string
	receipt, model bool
	envelope
	limit   int
	nodes   tree
	where   []condition
	targets []*target
	each    *path
	columns []column
	script  *script
	fields  classify.Fields
}

// target is a relation that a mapper fills.
type target struct {
	pos      diag.Pos
	relation *check.Relation
	// key is nil if rows are never replaced.
	key []int
}

// run is the mapping of one observation.
type run struct {
	Observation
	payload  string
	response response
	index    int
	// filters are the conditions of the present mapper that pick elements.
	filters   []condition
	textBytes int
	out       Mapped
}

func refuse(mapper diag.Pos, code, format string, args ...any) *diag.Error {
	return diag.New(code, "%s (mapper at %s:%d)", fmt.Sprintf(format, args...), mapper.File, mapper.Line)
}

func (r *run) apply(m *mapper) *diag.Error {
	r.filters = r.filters[:0]
	var few [24]found
	slots := slices.Grow(few[:0], m.nodes.size)[:m.nodes.size]
	m.nodes.roots[inPayload].scan(trimSpace(r.payload), slots)
	// The body is looked at last, so that a receipt meant for another mapper is never this one's error.
	if ok, err := r.holds(m, slots, false); !ok {
		return err
	}
	if err := r.checkSize(m, slots); err != nil {
		return err
	}
	if root := m.nodes.roots[inResponse]; root != nil {
		document, err := r.bodyJSON(m, slots)
		if err != nil {
			return err
		}
		if document != "" {
			root.scan(document, slots)
		}
		if ok, err := r.holds(m, slots, true); !ok {
			return err
		}
	}
	if m.script != nil {
		return r.runScript(m, slots)
	}
	return r.fill(m, slots)
}

func (r *run) checkSize(m *mapper, slots []found) *diag.Error {
	what, size := "payload", len(r.payload)
	if m.receipt && !m.model && size > m.limit {
		body, _ := r.body(m, slots)
		what, size = "response body", len(body)
	}
	if size <= m.limit {
		return nil
	}
	return refuse(m.pos, "mapper.payload.too_large", "the %s has %d bytes, and payload_limit is %d", what, size, m.limit).WithClass(diag.TooLarge)
}

// direct returns the value of a path that is not a place in a JSON document.
func (r *run) direct(m *mapper, p *path, slots []found) (value.Value, bool) {
	switch p.origin {
	case inVariable:
		return r.variable(p.variable), true
	case wholeContent:
		content, captured := eitherForm(m.content, m.contentBase64, slots)
		return value.Text(content), captured
	case wholeBody:
		body, captured := r.body(m, slots)
		return value.Text(body), captured
	}
	return value.Value{}, false
}

func (r *run) emit(t *target, row value.Row) *diag.Error {
	for _, v := range row {
		if v.Type() == value.TypeText {
			r.textBytes += len(v.String())
		}
	}
	if len(r.out.Facts) == maxRows || r.textBytes > maxTextBytes {
		return refuse(t.pos, "mapper.output.too_large", "one observation may give at most %d rows, with %d MiB of text in all", maxRows, maxTextBytes>>20).WithClass(diag.TooLarge)
	}
	r.out.Facts = append(r.out.Facts, Fact{Relation: t.relation, Row: row, Key: r.replace(t, row)})
	return nil
}

// replace returns the row's key, and marks it as one whose earlier rows go.
func (r *run) replace(t *target, row value.Row) string {
	if t.key == nil {
		return ""
	}
	b := append(append(make([]byte, 0, 128), t.relation.Name...), 0)
	for _, c := range t.key {
		b = row[c : c+1].AppendKey(b)
	}
	if n := len(r.out.Replaces); n == 0 || r.out.Replaces[n-1] != string(b) {
		r.out.Replaces = append(r.out.Replaces, string(b))
	}
	return r.out.Replaces[len(r.out.Replaces)-1]
}

// own copies text out of the payload, which a fact would otherwise keep alive.
func own(v value.Value) value.Value {
	if v.Type() == value.TypeText {
		return value.Text(strings.Clone(v.String()))
	}
	return v
}
