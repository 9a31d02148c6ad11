package tarski_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/tarski/tarski"
	"github.com/tarski/tarski/internal/app/apptest"
	"github.com/tarski/tarski/internal/capability/llm/llmtest"
	"github.com/tarski/tarski/internal/surface/api/apitest"
	"github.com/tarski/tarski/tarskitest"
)

const deskManifest = `
capabilities.http_clients = ["shop"]
resources.http.shop = { base_url = "SHOP", tls = "allow_http", private_network = true }
work_queues.orders.partition_by = ["id"]

[[mappers]]
kind = "refund.approved"
relation = "approved"
columns = { order = "order.id", cents = "cents", by = "$actor" }

[tools]
approvals = { query = "approved", mode = "ambient" }
approve = { observe = "refund.approved", description = "Approve a refund." }
keep.capability = "blob.put"
read.capability = "blob.get"
wait.capability = "timer.schedule"

[tools.lookup]
capability = "http.fetch"
resource = "shop"
request = { method = "GET", path = "/orders/$id", query = { expand = "${expand?}" } }

[tools.order]
capability = "http.fetch"
resource = "shop"
work_queue = "orders"
request = { method = "POST", path = "/orders/$id", json = { id = "$id", items = "$items", price = "$price", note = "for $id" } }
`

// deskApp's shop says what it was sent. It has no order "gone", and fails on the order "lost".
func deskApp(t *testing.T) (dir string, requests *atomic.Int64) {
	requests = new(atomic.Int64)
	shop := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		body, _ := io.ReadAll(r.Body)
		if status := map[string]int{"/orders/gone": 404, "/orders/lost": 500}[r.URL.Path]; status != 0 {
			w.WriteHeader(status)
		}
		fmt.Fprintf(w, "{\"uri\": %q,\n\"sent\": [%s]}", r.RequestURI, body)
	}))
	t.Cleanup(shop.Close)
	return apptest.Folder(t, map[string]string{
		"tarski.toml":      strings.Replace(deskManifest, "SHOP", shop.URL, 1),
		"ontology/desk.dh": "relation approved(order: text, cents: int, by: text)",
	}), requests
}

// desk is a runtime's API on a socket.
type desk struct {
	t   *testing.T
	url string
}

func deskOf(t *testing.T, rt *tarski.Runtime) desk {
	server := httptest.NewServer(rt.Handler("token"))
	t.Cleanup(server.Close)
	return desk{t, server.URL + "/v1/"}
}

// expect sends a request, a GET if it has no body, and requires a status and, in turn, paths and their JSON.
func (d desk) expect(status int, path, key, body string, want ...string) gjson.Result {
	d.t.Helper()
	r := apitest.Send(d.t, map[bool]string{true: "GET", false: "POST"}[body == ""], d.url+path, apitest.As("token", "Idempotency-Key", key), body)
	if r.Status != status || !json.Valid([]byte(r.Body)) {
		d.t.Fatalf("%s %s: %d, want %d: %s", path, body, r.Status, status, r.Body)
	}
	answer := gjson.Get(r.Body, "@ugly")
	for i := 0; i < len(want); i += 2 {
		if got := answer.Get(want[i]).Raw; got != want[i+1] {
			d.t.Errorf("%s %s: %s is %s, want %s, in %s", path, body, want[i], got, want[i+1], r.Body)
		}
	}
	return answer
}

func TestEachModeOnEachRoute(t *testing.T) {
	store := newDeploys(t)
	var tools []tarski.Definition
	for _, mode := range []tarski.Mode{"", tarski.Journaled, tarski.Ambient} {
		tools = append(tools, tarski.NewTool("t"+string(mode), identity[int], tarski.Declaration{Mode: mode}))
	}
	d := deskOf(t, store.of(tools...))
	for tool, routes := range map[string]map[string]string{
		"t":          {"call": "recorded", "execute": "recorded", "invoke-transient": "silent"},
		"tjournaled": {"call": "recorded", "execute": "recorded", "invoke-transient": "ambient"},
		"tambient":   {"call": "silent", "execute": "journaled", "invoke-transient": "silent"},
	} {
		for route, want := range routes {
			before, path := storeBytes(t, store.path), "tools/"+tool+"/"+route
			if want == "recorded" || want == "silent" {
				d.expect(200, path, "", `{"lineage":"transient:x","input":7}`, "output", "7")
			} else {
				d.expect(400, path, "", `{"input":7}`, "[code,tool_id,declared,attempted]", fmt.Sprintf(`["effect.mode.violation",%q,%q,%q]`, tool, tool[1:], want))
			}
			if changed := !bytes.Equal(before, storeBytes(t, store.path)); changed != (want == "recorded") {
				t.Errorf("%s: the store changed: %v", path, changed)
			}
		}
	}
	d.expect(404, "tools/workflow.start/call", "", `{}`, "code", `"tool.unknown"`)
}

func TestAmbientCallsOverHTTPLeaveTheStoreByteForByte(t *testing.T) {
	dir, _ := deskApp(t)
	config := tarski.Config{App: dir, Store: filepath.Join(dir, "store.db")}
	rt := open(t, config)
	deskOf(t, rt).expect(200, "tools/approve/call", "", `{"lineage":"cold","input":{"order":{"id":"a"},"cents":1}}`)
	must(t, rt.Close())
	rt = open(t, config) // the lineage has yet to be loaded
	must(t, rt.Idle(t.Context()))
	d, before := deskOf(t, rt), storeBytes(t, config.Store)
	for n := range 2500 {
		d.expect(200, "tools/approvals/call", "k", `{"lineage":"cold"}`, "output.rows.#", "1")
		d.expect(200, "tools/approvals/call", "", fmt.Sprintf(`{"lineage":"none-%d"}`, n), "output", `{"rows":[],"cursor":"","head":0}`)
		d.expect(200, "tools/state.load/invoke-transient", "", `{"input":{"key":"k"}}`, "output.found", "false")
		d.expect(200, "tools/lookup/invoke-transient", "", `{"input":{"id":1}}`, "output.status", "200")
	}
	if !bytes.Equal(before, storeBytes(t, config.Store)) {
		t.Error("the store changed")
	}
}

func TestAnObserveToolRecordsOnceAndAQueryPagesThroughIt(t *testing.T) {
	dir, _ := deskApp(t)
	var attempts atomic.Int64
	loseAnswers := tarski.Middleware(func(ctx context.Context, a tarski.Attempt, next func(context.Context) *tarski.Result) error {
		if next(ctx); a.Lineage == "shaky" && a.Tool == "approve" && attempts.Add(1) < 3 {
			panic("the answer is lost")
		}
		return nil
	})
	approves := tarski.NewWorkflow("approves", func(f *tarski.Flow, in json.RawMessage) (any, error) {
		return tarski.ToolNamed[json.RawMessage, any]("approve").Execute(f, "approve", in)
	})
	rt := tarskitest.Open(t, tarski.Config{App: dir, Register: []tarski.Definition{loseAnswers, approves}})
	d := deskOf(t, rt.Runtime)

	d.expect(400, "tools/approve/call", "", `{"input":{"order":{"id":"a"},"cents":"x"}}`, "code", `"mapper.field.type"`)
	d.expect(400, "lineages/main/observations", "", `{"kind":"refund.approved"}`, "code", `"observation.kind.reserved"`)
	d.expect(200, "tools/approvals/call", "", `{}`, "output.head", "0")
	for i, order := range []string{"c", "a", "b", "d", "a"} {
		d.expect(200, "tools/approve/call", order, fmt.Sprintf(`{"input":{"order":{"id":%q},"cents":%d}}`, order, 5+i%3/2))
	}
	d.expect(200, "lineages/main/log", "", "", `records.#(kind=="refund.approved")#|#`, "4")
	d.expect(409, "tools/approve/call", "a", `{"input":{"order":{"id":"z"},"cents":1}}`, "code", `"tool.key.conflict"`)
	page := d.expect(200, "tools/approvals/call", "", `{"input":{"where":{"cents":5},"limit":2}}`,
		"output.rows", `[{"order":"a","cents":5,"by":"admin"},{"order":"c","cents":5,"by":"admin"}]`)
	d.expect(200, "tools/approvals/call", "", `{"input":{"where":{"cents":5},"cursor":`+page.Get("output.cursor").Raw+`}}`, "output.rows.#.order", `["d"]`, "output.cursor", `""`)
	for _, input := range []string{`{"where":{"cent":5}}`, `{"where":{"cents":"5"}}`, `{"where":{"order":null}}`, `{"limit":0}`, `{"lineage":"x"}`, `[]`} {
		d.expect(400, "tools/approvals/call", "", `{"input":`+input+`}`, "code", `"tool.input.invalid"`)
	}
	d.expect(200, "tools", "", "", `tools.#(name=="approve").input_schema`,
		`{"type":"object","properties":{"cents":{"type":"integer"},"order":{"type":"object","properties":{"id":{"type":"string"}},"required":["id"]}},"required":["order","cents"]}`)

	d.expect(200, "workflows/approves/start", "", `{"lineage":"shaky","input":{"order":{"id":"a"},"cents":1}}`)
	rt.Advance(time.Minute)
	d.expect(200, "runs/shaky", "", "", "state", `"succeeded"`, "effects.0.attempts", "3")
	d.expect(200, "lineages/shaky/log", "", "", `records.#(kind=="refund.approved")#|#`, "1")
}

func TestACapabilityToolsInputFillsItsPlaceholders(t *testing.T) {
	dir, requests := deskApp(t)
	d := deskOf(t, tarskitest.Open(t, tarski.Config{App: dir}).Runtime)
	d.expect(200, "tools/lookup/call", "", `{"input":{"id":"a/b?c"}}`, "output.json.uri", `"/orders/a%2Fb%3Fc"`, "output.headers.content-type", `"text/plain; charset=utf-8"`)
	d.expect(200, "tools/lookup/call", "", `{"input":{"id":1,"expand":true}}`, "output.json.uri", `"/orders/1?expand=true"`)
	d.expect(200, "tools/order/call", "", `{"input":{"id":9007199254740993,"items":[{"n":1}],"price":1.10}}`,
		"output.json.sent.0", `{"id":9007199254740993,"items":[{"n":1}],"note":"for 9007199254740993","price":1.10}`)
	d.expect(200, "tools/order/call", "", `{"input":{"id":"1","items":"[1]","price":false}}`, "output.json.sent.0", `{"id":"1","items":"[1]","note":"for 1","price":false}`)
	d.expect(400, "tools/lookup/call", "", `{}`, "detail", `"the input has no value for \"id\""`)
	d.expect(400, "tools/lookup/call", "", `{"input":{"id":1,"expnd":1}}`, "hint", `"did you mean \"expand\"?"`)
	d.expect(424, "tools/lookup/call", "", `{"input":{"id":"gone"}}`, "code", `"http.status.404"`, "data.json.uri", `"/orders/gone"`)
	d.expect(404, "tools/http.fetch:shop/call", "", `{"input":{"method":"GET","path":"/"}}`)

	ref := d.expect(200, "tools/keep/call", "", `{"input":{"content":"abc"}}`, "output.size", "3").Get("output.ref").Raw
	for _, tool := range []string{"read", "blob.get"} {
		d.expect(200, "tools/"+tool+"/invoke-transient", "", `{"input":{"ref":`+ref+`}}`, "output", `{"ref":`+ref+`,"size":3,"content":"abc"}`)
	}
	d.expect(200, "tools/wait/call", "", `{"input":{"after":"0s"}}`, "output", "{}")

	const lost = `{"input":{"id":"lost","items":[],"price":1}}`
	if detail := d.expect(424, "tools/order/invoke-transient", "", lost).Get("detail").Str; !strings.Contains(detail, "may have had its effect") {
		t.Error(detail)
	}
	requests.Store(0)
	parked := d.expect(409, "tools/order/call", "", lost, "[code,pending,state]", `["effect.reconcile_required",true,"reconcile_required"]`)
	key := parked.Get("idempotency_key").Str
	d.expect(409, "tools/order/call", key, lost, "effect", parked.Get("effect").Raw)
	d.expect(200, "reconcile/"+parked.Get("attempt_id").Str+"/resolve", "", `{"outcome":"succeeded","result":{"id":7}}`)
	if d.expect(200, "tools/order/call", key, lost, "output", `{"status":200,"headers":{},"body":"{\"id\":7}","json":{"id":7}}`); requests.Load() != 1 {
		t.Errorf("the shop had %d requests", requests.Load())
	}
}

func TestAQueuePartitionsAToolsCallsByTheirInput(t *testing.T) {
	dir, _ := deskApp(t)
	orders := tarski.NewWorkflow("orders", func(f *tarski.Flow, id string) (any, error) {
		return tarski.ToolNamed[map[string]any, any]("order").Execute(f, "order", map[string]any{"id": id, "items": 1, "price": 1})
	})
	d := deskOf(t, tarskitest.Open(t, tarski.Config{App: dir, Register: []tarski.Definition{orders}}).Runtime)
	d.expect(200, "work-queues/orders", "", `{"paused":true}`)
	d.expect(200, "workflows/orders/start", "", `{"lineage":"r","input":"o-17"}`)
	if waiting := d.expect(200, "waiting?queue=orders", "", ""); !strings.Contains(waiting.Get("waiting.0.partition").Str, "o-17") {
		t.Error(waiting)
	}
}

func TestATypedFailureKeepsItsCodeAndDataOverHTTP(t *testing.T) {
	d := deskOf(t, memory(t).Runtime)
	d.expect(200, "tools/state.save/call", "", `{"input":{"key":"k","value":1}}`, "output.version", "1")
	d.expect(424, "tools/state.save/call", "", `{"input":{"key":"k","value":2,"if_version":7}}`,
		"code", `"state.conflict"`, "data", `{"key":"k","expected":7,"version":1}`, "pending", "")
}

func TestAKeylessCallThatShutdownCutsShortGetsItsKeyAndNoRetryableStatus(t *testing.T) {
	var rt *tarskitest.Runtime
	closed := make(chan error, 1)
	rt = memory(t, tarski.NewTool("busy", func(context.Context, any) (any, error) {
		go func() { closed <- rt.Close() }()
		return nil, tarski.NotTaken(io.EOF)
	}, tarski.Declaration{}))
	if deskOf(t, rt.Runtime).expect(409, "tools/busy/call", "", `{}`, "[code,pending]", `["tool.call.interrupted",true]`).Get("idempotency_key").Str == "" {
		t.Error("the problem has no key")
	}
	must(t, <-closed)
}

func TestAModelIsCalledThroughAManifestTool(t *testing.T) {
	model := llmtest.Start(t, "openai", func(llmtest.Call) llmtest.Reply { return llmtest.Reply{Text: "short"} })
	t.Setenv("MODEL_KEY", llmtest.Key)
	rt := tarskitest.Open(t, tarski.Config{App: apptest.Folder(t, map[string]string{"prompts/p.md": "Summarise $text", "tarski.toml": `
capabilities.models = ["m"]
resources.model.m = { provider = "openai", model = "x", base_url = "` + model.URL + `", credential_ref = "MODEL_KEY", tls = "allow_http", private_network = true }
tools.summarise = { capability = "llm.complete", resource = "m", prompt = "prompts/p.md" }`})})
	out, err := tarski.ToolNamed[map[string]string, struct{ Text string }]("summarise").Call(t.Context(), rt.Runtime, "main", "", map[string]string{"text": "a long story"})
	if calls := fmt.Sprintf("%s", model.Calls()); err != nil || out.Text != "short" || !strings.Contains(calls, "Summarise a long story") {
		t.Errorf("%+v, %v, after %s", out, err, calls)
	}
}
