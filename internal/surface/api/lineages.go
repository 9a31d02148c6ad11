package api

import (
	"io"
	"net/http"

	"github.com/tarski/tarski/internal/history"
)

// Fork asks for a copy of a lineage that never dispatches.
type Fork struct {
	Name string `json:"name"`
	// At is the head to copy through, with all that it caused. 0 stands for the latest.
	At uint64 `json:"at,omitempty"`
}

func lineageRoutes() []route {
	return []route{
		get("/v1/lineages", "List lineages", func(c *call) (history.Listing, error) {
			limit, err := c.limit(1000, 10_000)
			if err != nil {
				return history.Listing{}, err
			}
			return c.node.Lineages(c.ctx(), c.query.Get("prefix"), c.query.Get("cursor"), limit)
		}, "prefix", "cursor", "limit"),
		post("/v1/lineages/{name}/fork", "Copy a lineage to a new one that never dispatches", func(c *call, in Fork) (history.Listed, error) {
			return c.node.Fork(c.ctx(), c.r.PathValue("name"), in.Name, in.At)
		}),
		{
			method: http.MethodGet, path: "/v1/lineages/{name}/export", serve: serveExport,
			summary: "Stream a lineage and its programs as JSON Lines; if that fails, the last line is a problem",
		},
		answering(http.MethodPost, "/v1/imports", "Store the export in the body as a lineage that never dispatches", func(c *call) (history.Listed, error) {
			return c.node.Import(c.ctx(), c.query.Get("name"), c.r.Body)
		}, "name"),
	}
}

func serveExport(c *call) error {
	export, err := c.node.Export(c.ctx(), c.r.PathValue("name"))
	if err != nil {
		return err
	}
	c.begin(http.StatusOK, "application/jsonl")
	if err := export(answerWriter{c}); err != nil {
		line, _ := Marshal(problemOf(err)) // it has only strings and numbers
		c.write(line)
	}
	return nil
}

// answerWriter writes the body of an answer that has begun.
type answerWriter struct{ *call }

func (w answerWriter) Write(part []byte) (int, error) {
	if !w.write(part) {
		return 0, io.ErrClosedPipe
	}
	return len(part), nil
}
