package api

import (
	"encoding/json"
	"net/http"
	"reflect"
	"sync"

	"github.com/tarski/tarski/internal/node"
	"github.com/tarski/tarski/internal/value"
)

const (
	usualRows = 1000
	// MaxRows is the largest page of facts.
	MaxRows = 50_000
	// maxPageBytes ends a page of wide rows early.
	maxPageBytes = 16 << 20
)

// Facts is one page of a relation.
type Facts struct {
	// Head is 0 if the lineage has no records.
	Head uint64 `json:"head"`
	// Cursor asks for the next page, and is empty after the last.
	Cursor  string   `json:"cursor"`
	Columns []Column `json:"columns"`
	// Rows are objects by column name.
	Rows []json.RawMessage `json:"rows"`
}

// Column is a relation's column.
type Column struct {
	Name string `json:"name"`
	Type string `json:"type"`
}

func columnsOf(columns []value.Column) []Column {
	shown := make([]Column, len(columns))
	for i, column := range columns {
		shown[i] = Column{Name: column.Name, Type: column.Type.String()}
	}
	return shown
}

func factsRoutes() []route {
	return []route{{
		method: http.MethodGet, path: "/v1/lineages/{name}/facts/{relation}", summary: "Read a page of a relation's rows, sorted",
		query: []string{"at", "cursor", "limit"}, out: reflect.TypeFor[Facts](), serve: serveFacts,
	}}
}

func serveFacts(c *call) (err error) {
	q := node.FactsQuery{Lineage: c.r.PathValue("name"), Relation: c.r.PathValue("relation"), Cursor: c.query.Get("cursor")}
	if q.At, err = c.number("at"); err != nil {
		return err
	}
	if q.Limit, err = c.limit(usualRows, MaxRows); err != nil {
		return err
	}
	rows := rowBuffers.Get().(*rowBuffer)
	defer rowBuffers.Put(rows)
	var page node.FactsPage
	// A page that ends early is read again, for the cursor that follows the rows that fit.
	for again := true; again; again, q.Limit = rows.full, rows.count {
		*rows = rowBuffer{json: rows.json[:0]}
		if page, err = c.node.Facts(c.ctx(), q, rows.add); err != nil {
			return err
		}
	}
	about := Facts{Head: page.Head, Cursor: page.Cursor, Columns: columnsOf(page.Columns), Rows: []json.RawMessage{}}
	c.beginList(about)
	c.endList(value.Portable(rows.json), nil)
	return nil
}

var rowBuffers = sync.Pool{New: func() any { return new(rowBuffer) }}

// rowBuffer holds a page as the items of a list.
type rowBuffer struct {
	json  []byte
	count int
	// full says that rows were left out for want of room.
	full bool
	// keys has what comes before each value, spelt once for the page.
	keys []string
}

func (b *rowBuffer) add(columns []value.Column, row value.Row) {
	if b.full = len(b.json) > maxPageBytes; b.full {
		return
	}
	if b.count == 0 {
		comma := ""
		for _, column := range columns {
			b.keys, comma = append(b.keys, comma+string(value.AppendQuoted(nil, column.Name))+":"), ","
		}
	}
	out := append(startItem(b.json, b.count == 0), '{')
	for i, v := range row {
		out = v.AppendJSON(append(out, b.keys[i]...))
	}
	out = append(out, '}')
	b.json = out
	b.count++
}
