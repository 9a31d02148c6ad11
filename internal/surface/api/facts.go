package api

import (
	"encoding/json"
	"fmt"
	"net/http"
	"reflect"
	"strconv"
	"strings"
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
	maxCursor    = 2048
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
	q := node.FactsQuery{Lineage: c.r.PathValue("name"), Relation: c.r.PathValue("relation")}
	if q.At, err = c.number("at"); err != nil {
		return err
	}
	limit, err := c.limit(usualRows, MaxRows)
	if err != nil {
		return err
	}
	from := readBookmark(c.query.Get("cursor"))
	rows := rowBuffers.Get().(*rowBuffer)
	defer rowBuffers.Put(rows)
	var page node.FactsPage
	for again := true; again; {
		q.Cursor, q.Limit = from.cursor, from.skip+limit
		*rows = rowBuffer{json: rows.json[:0], skip: from.skip}
		if page, err = c.node.Facts(c.ctx(), q, rows.add); err != nil {
			return err
		}
		switch {
		case from.head != 0 && page.Head != from.head:
			q.At = from.head
		case rows.full:
			limit = rows.count
		default:
			again = false
		}
	}
	if len(page.Cursor) > maxCursor {
		page.Cursor = fmt.Sprintf("%d.%d.%s", page.Head, q.Limit, from.cursor)
	}
	about := Facts{Head: page.Head, Cursor: page.Cursor, Columns: columnsOf(page.Columns), Rows: []json.RawMessage{}}
	c.beginList(about)
	c.endList(value.Portable(rows.json), nil)
	return nil
}

// bookmark is where a page starts. The node's cursor holds a whole row, which may be too long for a
// URL. The place is then given as a number of rows past an earlier cursor, which holds at one head only.
type bookmark struct {
	cursor string
	skip   int
	head   uint64
}

// readBookmark leaves what it cannot read for the node to refuse.
func readBookmark(text string) bookmark {
	if parts := strings.SplitN(text, ".", 3); len(parts) == 3 {
		head, headErr := strconv.ParseUint(parts[0], 10, 63)
		skip, skipErr := strconv.ParseUint(parts[1], 10, 30)
		if headErr == nil && skipErr == nil {
			return bookmark{cursor: parts[2], skip: int(skip), head: head}
		}
	}
	return bookmark{cursor: text}
}

var rowBuffers = sync.Pool{New: func() any { return new(rowBuffer) }}

// rowBuffer holds a page as the items of a list.
type rowBuffer struct {
	json        []byte
	skip, count int
	// full says that rows were left out for want of room.
	full bool
	// keys has what comes before each value, spelt once for the page.
	keys []string
}

func (b *rowBuffer) add(columns []value.Column, row value.Row) {
	if b.skip > 0 {
		b.skip--
		return
	}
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
