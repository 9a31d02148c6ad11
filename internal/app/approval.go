package app

import (
	"encoding/json"
	"fmt"

	"github.com/tidwall/gjson"

	"github.com/tarski/tarski/internal/app/mapper"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/rules/check"
	"github.com/tarski/tarski/internal/value"
)

// Approval is a caller's word that it saw a row at a head. It counts only if the row has held ever since.
type Approval struct {
	Relation string
	Row      value.Row
	Head     uint64
	// Blind is true if the caller may not see masked values, and so could only be guessing at them.
	Blind bool
}

// rowShape takes an int as a string too, since a page's script cannot send every int as a number.
func rowShape(relation *check.Relation) (shape effect.Shape) {
	for _, c := range relation.Columns {
		f := effect.Field{Name: c.Name, Type: effect.SchemaTypes[c.Type]}
		if c.Type == value.TypeInt {
			f.Type, f.Schema = "", json.RawMessage(`{"type":["integer","string"]}`)
		}
		shape = append(shape, f)
	}
	return shape
}

func approvalShape(relation *check.Relation) effect.Shape {
	return effect.Shape{
		{Name: "row", Type: "object", Schema: rowShape(relation).Schema()},
		{Name: "head", Type: "integer", Schema: json.RawMessage(`{"type":"integer","description":"The head of the page that showed the row."}`)},
		{Name: "reason", Type: "string", Optional: true},
	}
}

// Observed returns the payload that an observe tool records for an input, and the approval that
// it depends on, if the tool approves.
func (t *Tool) Observed(input []byte) (payload []byte, a *Approval, err error) {
	if t.Approves == nil {
		return input, nil, nil
	}
	members, err := approvalShape(t.Approves).Members(input)
	if err != nil {
		return nil, nil, err
	}
	cells, err := rowShape(t.Approves).Members([]byte(members[0].Raw))
	if err != nil {
		return nil, nil, err
	}
	if members[1].Int() < 0 {
		return nil, nil, diag.New(effect.CodeInput, "head is %s, and none is negative", members[1].Raw)
	}
	a = &Approval{Relation: t.Approves.Name, Head: members[1].Uint()}
	for i, c := range t.Approves.Columns {
		raw := cells[i].Raw
		if c.Type == value.TypeInt && cells[i].Type == gjson.String && json.Valid([]byte(cells[i].Str)) {
			raw = cells[i].Str
		}
		v, ok := mapper.Convert(raw, c.Type)
		if !ok {
			return nil, nil, diag.New(effect.CodeInput, "row.%s is %.60s, which no %s column holds", c.Name, cells[i].Raw, c.Type)
		}
		a.Row = append(a.Row, v)
	}
	payload = fmt.Appendf(value.AppendObject([]byte(`{"row":`), value.ColumnNames(t.Approves.Columns), a.Row), `,"head":%d`, a.Head)
	if members[2].Type == gjson.String {
		payload = append(append(payload, `,"reason":`...), members[2].Raw...)
	}
	return append(payload, '}'), a, nil
}
