// Package query owns the manifest's query tools: pages of one relation. It reads through a Reader,
// and can reach neither a log nor a store.
package query

import (
	"context"
	"fmt"

	"github.com/tidwall/gjson"

	"github.com/tarski/tarski/internal/app/mapper"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/value"
)

const (
	usualRows = 100
	maxRows   = 1000
	// maxBytes ends a page of wide rows early.
	maxBytes = 8 << 20
)

// Page asks for the sorted rows that Where takes, from a cursor on.
type Page struct {
	Lineage, Relation, Cursor string
	Limit                     int
	Where                     func(value.Row) bool
}

// Reader gives a page's rows to each, and returns the cursor of the next page and the head that it read at.
type Reader func(ctx context.Context, p Page, each func(value.Row)) (cursor string, head uint64, err error)

// Query is the tool for one relation.
type Query struct {
	relation string
	columns  []value.Column
	names    []string
	// Input and Output are the shapes of a call and of its answer.
	Input, Output effect.Shape
	where         effect.Shape
}

// New returns the query of a relation.
func New(relation string, columns []value.Column) *Query {
	q := &Query{relation: relation, columns: columns, names: value.ColumnNames(columns)}
	var row effect.Shape
	for _, c := range columns {
		row = append(row, effect.Field{Name: c.Name, Type: effect.SchemaTypes[c.Type]})
		q.where = append(q.where, effect.Field{Name: c.Name, Type: effect.SchemaTypes[c.Type], Optional: true})
	}
	q.Input = effect.Shape{
		{Name: "where", Type: "object", Optional: true, Schema: q.where.Schema()},
		{Name: "cursor", Type: "string", Optional: true},
		{Name: "limit", Type: "integer", Optional: true},
	}
	q.Output = effect.Shape{
		{Name: "rows", Schema: fmt.Appendf(nil, `{"type":"array","items":%s}`, row.Schema())},
		{Name: "cursor", Type: "string"},
		{Name: "head", Type: "integer"},
	}
	return q
}

// Relation names what is read.
func (q *Query) Relation() string { return q.relation }

// Page reads a call's input. The page has no lineage yet.
func (q *Query) Page(input []byte) (Page, error) {
	members, err := q.Input.Members(input)
	if err != nil {
		return Page{}, err
	}
	p := Page{Relation: q.relation, Cursor: members[1].Str, Limit: usualRows}
	if limit := members[2]; limit.Type != gjson.Null {
		if p.Limit = int(min(limit.Int(), maxRows)); p.Limit < 1 {
			return p, diag.New(effect.CodeInput, "limit is %s, and must be at least 1", limit.Raw)
		}
	}
	if members[0].Type != gjson.Null {
		p.Where, err = q.filter(members[0])
	}
	return p, err
}

func (q *Query) filter(where gjson.Result) (func(value.Row) bool, error) {
	given, err := q.where.Members([]byte(where.Raw))
	if err != nil {
		return nil, err
	}
	var places []int
	var wanted value.Row
	for i, member := range given {
		if !member.Exists() {
			continue
		}
		// Null is refused: taken as no condition, a caller's missing value would select every row.
		v, ok := mapper.Convert(member.Raw, q.columns[i].Type)
		if !ok {
			return nil, diag.New(effect.CodeInput, "where.%s is %.60s, which no %s column holds", q.names[i], member.Raw, q.columns[i].Type)
		}
		places, wanted = append(places, i), append(wanted, v)
	}
	return func(row value.Row) bool {
		for i, place := range places {
			if row[place] != wanted[i] {
				return false
			}
		}
		return true
	}, nil
}

// Tool returns what makes the query's attempts.
func (q *Query) Tool(read Reader) effect.Handler {
	return func(ctx context.Context, call effect.Call) effect.Result {
		p, err := q.Page(call.Request.Input)
		if p.Lineage = call.Lineage; err != nil {
			return effect.Unanswered(err)
		}
		for {
			out, kept, full := []byte(`{"rows":[`), 0, false
			cursor, head, err := read(ctx, p, func(row value.Row) {
				if full = len(out) > maxBytes; full {
					return
				}
				if kept++; kept > 1 {
					out = append(out, ',')
				}
				out = value.AppendObject(out, q.names, row)
			})
			if err != nil {
				return effect.Unanswered(err)
			}
			if p.Limit = kept; !full {
				return effect.Returned(fmt.Appendf(out, `],"cursor":%q,"head":%d}`, cursor, head))
			}
		}
	}
}
