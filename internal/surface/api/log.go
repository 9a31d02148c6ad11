package api

import (
	"bytes"
	"net/http"
	"reflect"

	"github.com/tarski/tarski/internal/record"
)

// Record is an entry whose free text loses nothing on the wire.
type Record struct {
	record.Entry
	ID     Text `json:"id,omitempty"`
	Source Text `json:"source,omitempty"`
	Reason Text `json:"reason,omitempty"`
	Detail Text `json:"detail,omitempty"`
}

func recordOf(e record.Entry) Record {
	return Record{Entry: e, ID: Text(e.ID), Source: Text(e.Source), Reason: Text(e.Reason), Detail: Text(e.Detail)}
}

// Log is a lineage's records, streamed.
type Log struct {
	Records []Record `json:"records"`
	ListEnd
}

func logRoutes() []route {
	return []route{{
		method: http.MethodGet, path: "/v1/lineages/{name}/log", summary: "Stream the records after a head",
		query: []string{"after", "limit"}, out: reflect.TypeFor[Log](), serve: serveLog,
	}}
}

func serveLog(c *call) error {
	const chunk = 64 << 10
	after, err := c.number("after")
	if err != nil {
		return err
	}
	limit, err := c.number("limit")
	if err != nil {
		return err
	}
	var items []byte
	var count uint64
	var cause error
	for entry, err := range c.node.Log(c.ctx(), c.r.PathValue("name"), after) {
		var line []byte
		if err == nil {
			line, err = Marshal(recordOf(entry))
		}
		if cause = err; cause != nil {
			break
		}
		if count == 0 {
			c.beginLog()
		}
		if items = append(startItem(items, count == 0), bytes.TrimSuffix(line, []byte("\n"))...); len(items) >= chunk {
			if !c.write(items) {
				return nil
			}
			items = items[:0]
		}
		if count++; count == limit {
			break
		}
	}
	if count == 0 {
		if cause != nil {
			return cause
		}
		c.beginLog()
	}
	c.endList(items, cause)
	return nil
}

func (c *call) beginLog() { c.beginList(Log{Records: []Record{}}) }
