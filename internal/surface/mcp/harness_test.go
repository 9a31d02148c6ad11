package mcp_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"
	"testing/fstest"
	"time"

	"github.com/tidwall/gjson"

	"github.com/tarski/tarski"
	"github.com/tarski/tarski/internal/diag/diagtest"
	"github.com/tarski/tarski/internal/surface/api/apitest"
)

const admin, clerk = "admin-token-0123456789", "clerk-token-0123456789"

var deskApp = fstest.MapFS{
	"tarski.toml": {Data: []byte(`
[[mappers]]
kind = "requested"
relation = "requested"
key = ["order"]
columns = { order = "order", cents = "cents" }

[[mappers]]
kind = "approved"
relation = "approved"
columns = { order = "row.order" }

[tools.waiting]
mode = "ambient"
query = "waiting"

[tools.everything]
query = "requested"

[tools.approve]
observe = "approved"
approves = "waiting"

[principals.clerk]
token_ref = "MCP_TEST_CLERK"
allow = ["tool:waiting"]
lineages = ["acme:*"]
`)},
	"ontology/desk.dh": {Data: []byte(`
relation requested(order: int, cents: int)
relation approved(order: int)
relation waiting(order: int, cents: int)
rule waiting(order, cents) :- requested(order, cents), not approved(order).
`)},
}

func TestMain(m *testing.M) {
	os.Setenv("MCP_TEST_CLERK", clerk)
	m.Run()
}

type order struct {
	ID   int64  `json:"id" jsonschema:"Which order."`
	Note string `json:"note,omitempty"`
}

type declined struct {
	Reason string `json:"reason"`
}

func (d declined) Error() string     { return "declined: " + d.Reason }
func (d declined) ErrorCode() string { return "card.declined" }

func echoTool[T any](name string, mode tarski.Mode) tarski.Definition {
	return tarski.NewTool(name, func(_ context.Context, in T) (T, error) { return in, nil }, tarski.Declaration{Mode: mode})
}

var charge = tarski.NewTool("charge", func(_ context.Context, o order) (order, error) {
	switch o.Note {
	case "decline":
		return o, declined{"no funds"}
	case "vanish":
		return o, errors.New("the line went dead")
	}
	return o, nil
}, tarski.Declaration{Errors: []error{declined{}}})

var ready = tarski.NewSignal[string]("ready")

var checkout = tarski.NewWorkflow("checkout", func(f *tarski.Flow, o order) (order, error) {
	if o.Note == "wait" {
		if _, err := ready.Wait(f, "ready", time.Hour); err != nil {
			return o, err
		}
	}
	return charge.Execute(f, "charge", o)
})

// desk is a runtime on a socket, as one caller sees it.
type desk struct {
	t                   *testing.T
	rt                  *tarski.Runtime
	folder, url         string
	token, query, speak string
	reveal              bool
}

func openDesk(t *testing.T, definitions ...tarski.Definition) desk {
	t.Helper()
	return openApp(t, deskApp, definitions...)
}

func openApp(t *testing.T, files fstest.MapFS, definitions ...tarski.Definition) desk {
	t.Helper()
	t.Parallel()
	folder := t.TempDir()
	must(t, os.CopyFS(folder, files))
	return desk{t: t, folder: folder, token: admin, speak: "2026-07-28"}.open(definitions...)
}

func (d desk) open(definitions ...tarski.Definition) desk {
	d.t.Helper()
	rt, err := tarski.Open(d.t.Context(), tarski.Config{App: d.folder, Register: append(definitions, charge, checkout), Logger: slog.New(slog.DiscardHandler)})
	must(d.t, err)
	server := httptest.NewServer(rt.Handler(admin))
	d.t.Cleanup(func() { rt.Close(); server.Close() })
	d.rt, d.url = rt, server.URL
	return d
}

func (d desk) with(token, query string) desk {
	d.token, d.query = token, query
	return d
}

func (d desk) http(method, path string, header http.Header, body string) (int, gjson.Result) {
	sent := apitest.As(d.token, "Content-Type", "application/json", "Accept", "application/json, text/event-stream", "Tarski-Reveal", fmt.Sprint(d.reveal))
	maps.Copy(sent, header)
	r := apitest.Send(d.t, method, d.url+path, sent, body)
	return r.Status, gjson.Parse(r.Body)
}

// ask sends a request whose params have these members, each followed by a comma.
func (d desk) ask(method, name, members string) gjson.Result {
	meta := ""
	if d.speak == "2026-07-28" {
		meta = `"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}`
	}
	_, answer := d.http(http.MethodPost, "/mcp"+d.query, http.Header{"Mcp-Protocol-Version": {d.speak}, "Mcp-Method": {method}, "Mcp-Name": {name}},
		fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":%q,"params":{%s"_meta":{%s}}}`, method, members, meta))
	return answer
}

// call returns the structured result, or else the error, of a tool or of the protocol.
func (d desk) call(name, arguments string) gjson.Result {
	answer := d.ask("tools/call", name, fmt.Sprintf(`"name":%q,"arguments":%s,`, name, arguments))
	switch {
	case answer.Get("error").Exists():
		return answer.Get("error")
	case answer.Get("result.isError").Bool():
		return gjson.Parse(answer.Get("result.content.0.text").Str)
	}
	return answer.Get("result.structuredContent")
}

func (d desk) listed(name string) gjson.Result {
	return d.ask("tools/list", "", "").Get(fmt.Sprintf("result.tools.#(name==%q)", name))
}

func (d desk) request(order, cents int) {
	d.t.Helper()
	_, err := d.rt.Append(d.t.Context(), "main", tarski.Observation{Kind: "requested", Payload: map[string]int{"order": order, "cents": cents}})
	must(d.t, err)
}

// count returns how many records of a kind a lineage has.
func (d desk) count(lineage, kind string) int {
	_, log := d.with(admin, "").http(http.MethodGet, "/v1/lineages/"+lineage+"/log", nil, "")
	return len(log.Get(fmt.Sprintf("records.#(kind==%q)#", kind)).Array())
}

// has requires the JSON at each path, given in pairs.
func has(t *testing.T, got gjson.Result, pairs ...string) {
	t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		if found := got.Get(pairs[i]).Raw; found != pairs[i+1] {
			t.Errorf("%s is %s, want %s, in %.600s", pairs[i], found, pairs[i+1], got.Raw)
		}
	}
}

var must = diagtest.Must
