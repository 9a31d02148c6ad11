package api

import (
	"cmp"
	"net/http"
	"path"
	"reflect"
	"strings"
	"sync"

	"github.com/danielgtaylor/huma/v2"

	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/surface/webhook"
)

// parameters describes those query parameters that mean the same on every route.
var parameters = map[string]struct{ typ, description string }{
	"after":         {huma.TypeInteger, "The last head to leave out."},
	"at":            {huma.TypeInteger, "An earlier head to read at."},
	"cursor":        {huma.TypeString, "The cursor of the page before."},
	"last_event_id": {huma.TypeString, "The header Last-Event-ID, for a client that cannot set it."},
	"limit":         {huma.TypeInteger, "The most items to give."},
	"lineage":       {huma.TypeString, "Look only in this lineage."},
	"session":       {huma.TypeInteger, "The session that started the last attempt."},
}

// rawRequests and rawAnswers have the media types of the bodies that no Go type describes.
var (
	rawRequests = map[string]string{
		"POST /v1/restore":              "application/octet-stream",
		"POST /v1/blobs":                "application/octet-stream",
		"POST /v1/imports":              "application/jsonl",
		"POST /v1/lineages/{name}/a2ui": "application/json",
		"POST " + hookRoute.path:        "*/*",
	}
	rawAnswers = map[string]string{
		"GET /v1/backup":                 "application/vnd.sqlite3",
		"GET /v1/blobs/{ref}":            "application/octet-stream",
		"GET /v1/lineages/{name}/export": "application/jsonl",
		"GET /v1/lineages/{name}/events": "text/event-stream",
		"GET /v1/lineages/{name}/a2ui":   "text/event-stream",
		"GET /metrics":                   "text/plain",
		"GET /openapi.json":              "application/json",
	}
)

// hookRoute only describes the webhooks, which serve themselves.
var hookRoute = route{
	method: http.MethodPost, path: webhook.Prefix + "{name}", public: true, out: reflect.TypeFor[lineage.Received](),
	summary: "Deliver a webhook, which its own scheme verifies",
}

func documentRoutes() []route {
	// The document is made when it is first asked for, so that no command pays for it on starting.
	document := sync.OnceValue(func() *huma.OpenAPI { return describe(append(routes(), hookRoute)) })
	return []route{{
		method: http.MethodGet, path: "/openapi.json", summary: "Describe the API",
		serve: func(c *call) error { return c.answer(document()) },
	}}
}

func describe(all []route) *huma.OpenAPI {
	schemas := huma.NewMapRegistry("#/components/schemas/", schemaName)
	document := &huma.OpenAPI{
		OpenAPI: "3.1.0",
		Info:    &huma.Info{Title: "Tarski", Version: "1"},
		Components: &huma.Components{
			Schemas:         schemas,
			SecuritySchemes: map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}},
		},
	}
	for _, rt := range all {
		document.AddOperation(rt.describe(schemas))
	}
	return document
}

// schemaName keeps apart the types of one name in different packages.
func schemaName(t reflect.Type, hint string) string {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	name := huma.DefaultSchemaNamer(t, hint)
	if t.PkgPath() == "" || t.PkgPath() == reflect.TypeFor[Problem]().PkgPath() {
		return name
	}
	return path.Base(t.PkgPath()) + "." + name
}

func (rt route) describe(schemas huma.Registry) *huma.Operation {
	content := func(contentType string, t reflect.Type) map[string]*huma.MediaType {
		if t == nil {
			return nil
		}
		return map[string]*huma.MediaType{contentType: {Schema: schemas.Schema(t, true, "")}}
	}
	op := &huma.Operation{
		Method: rt.method, Path: rt.path, Summary: rt.summary, OperationID: huma.GenerateOperationID(rt.method, rt.path, struct{}{}),
		Responses: map[string]*huma.Response{
			"200":     {Description: "OK", Content: content("application/json", rt.out)},
			"default": {Description: "A problem", Content: content(ProblemType, reflect.TypeFor[Problem]())},
		},
	}
	if !rt.public {
		op.Security = []map[string][]string{{"token": {}}}
		if rt.need != anyone {
			op.Security[0]["token"] = []string{string(rt.need)}
		}
	}
	if rt.in != nil {
		op.RequestBody = &huma.RequestBody{Content: content("application/json", rt.in)}
	}
	if media := rawRequests[rt.method+" "+rt.path]; media != "" {
		op.RequestBody = &huma.RequestBody{Required: true, Content: map[string]*huma.MediaType{media: {}}}
	}
	if media := rawAnswers[rt.method+" "+rt.path]; media != "" {
		op.Responses["200"].Content = map[string]*huma.MediaType{media: {}}
	}
	if rt.in == reflect.TypeFor[Observation]() {
		body := op.RequestBody.Content["application/json"]
		body.Schema = &huma.Schema{OneOf: []*huma.Schema{body.Schema, {Type: huma.TypeArray, Items: body.Schema}}}
	}
	for segment := range strings.SplitSeq(rt.path, "/") {
		if name := strings.Trim(segment, "{}"); name != segment {
			op.Parameters = append(op.Parameters, &huma.Param{Name: name, In: "path", Required: true, Schema: &huma.Schema{Type: huma.TypeString}})
		}
	}
	for _, name := range rt.query {
		p := parameters[name]
		op.Parameters = append(op.Parameters, &huma.Param{Name: name, In: "query", Description: p.description, Schema: &huma.Schema{Type: cmp.Or(p.typ, huma.TypeString)}})
	}
	return op
}
