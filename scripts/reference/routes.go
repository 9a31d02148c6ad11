package main

import (
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strings"

	"github.com/tarski/tarski/internal/node"
	"github.com/tarski/tarski/internal/surface/api"
)

// openAPI is as much of the document as the page shows.
type openAPI struct {
	Paths      map[string]map[string]operation
	Components struct{ Schemas map[string]shape }
}

type operation struct {
	Summary     string
	Security    []map[string][]string
	Parameters  []struct{ Name, In string }
	RequestBody body
	Responses   map[string]body
}

type body struct {
	Content map[string]struct{ Schema shape }
}

type shape struct {
	Ref        string `json:"$ref"`
	OneOf      []shape
	Properties map[string]json.RawMessage
}

func describeAPI() (document openAPI, err error) {
	n, _, err := node.Location{Store: node.InMemory}.Open(context.Background(), node.Config{}, 0)
	if err != nil {
		return document, err
	}
	defer n.Close()
	request, answer := httptest.NewRequest(http.MethodGet, "/openapi.json", nil), httptest.NewRecorder()
	request.Header.Set("Authorization", "Bearer token")
	api.Handler(n, "token").ServeHTTP(answer, request)
	err = json.Unmarshal(answer.Body.Bytes(), &document)
	return document, err
}

func routesPage() (string, error) {
	document, err := describeAPI()
	p := newPage("HTTP routes", "A server's `/openapi.json` has the type of every member. [The HTTP API](../api.md) covers tokens, pages, limits and errors, "+
		"and [access](../access.md) the rights. `?` marks a query parameter, and the rest are members of a JSON body. "+
		"[`/mcp`](../mcp.md) is a protocol of its own.")
	var rows [][]string
	for _, route := range slices.Sorted(maps.Keys(document.Paths)) {
		for _, method := range slices.Sorted(maps.Keys(document.Paths[route])) {
			op := document.Paths[route][method]
			var takes []string
			for _, parameter := range op.Parameters {
				if parameter.In == "query" {
					takes = append(takes, "?"+parameter.Name)
				}
			}
			takes = append(takes, document.members(op.RequestBody)...)
			rows = append(rows, []string{
				quoted(strings.ToUpper(method) + " " + route), op.needs(), op.Summary, quoted(takes...), quoted(document.members(op.Responses["200"])...),
			})
		}
	}
	p.table([]string{"route", "needs", "does", "takes", "gives"}, rows)
	return p.String(), err
}

func (op operation) needs() string {
	switch {
	case len(op.Security) == 0:
		return "no token"
	case len(op.Security[0]["token"]) == 0:
		return "any token"
	}
	return quoted(op.Security[0]["token"]...)
}

// members names a JSON body's members, or another body's media type.
func (d openAPI) members(b body) (names []string) {
	for _, media := range slices.Sorted(maps.Keys(b.Content)) {
		s := append(b.Content[media].Schema.OneOf, b.Content[media].Schema)[0]
		if s.Ref != "" {
			s = d.Components.Schemas[path.Base(s.Ref)]
		}
		if len(s.Properties) == 0 {
			names = append(names, media)
		}
		names = append(names, slices.Sorted(maps.Keys(s.Properties))...)
	}
	return names
}
