package mcp_test

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/tarski/tarski"
	"github.com/tarski/tarski/internal/schema"
	"github.com/tarski/tarski/internal/surface/client"
	"github.com/tarski/tarski/internal/surface/mcp"
)

func TestACallTakesItsToolsSeamInBothRevisions(t *testing.T) {
	d := openDesk(t, echoTool[order]("look", tarski.Ambient))
	for _, d.speak = range []string{"2025-11-25", "2026-07-28"} {
		has(t, d.call("look", `{"id": 9007199254740993, "lineage": "seen"}`), "@this", `{"id":9007199254740993}`)
		has(t, d.call("charge", `{"idempotency_key": "k", "id": -9223372036854775807, "lineage": "paid"}`), "@this", `{"id":-9223372036854775807}`)
	}
	if seen, paid := d.count("seen", "effect.admitted"), d.count("paid", "effect.admitted"); seen != 0 || paid != 1 {
		t.Errorf("%d ambient and %d journaled calls were admitted", seen, paid)
	}
	has(t, d.call("charge", `{"idempotency_key": "k", "id": 1, "lineage": "paid"}`), "code", `"tool.key.conflict"`)
	has(t, d.call("look", `{"id": 1, "idempotency_key": "k"}`), "code", `"tool.input.invalid"`)
}

func TestFailuresAreToolErrorsAndAnUnknownToolIsTheProtocols(t *testing.T) {
	d := openDesk(t)
	has(t, d.call("charge", `{"id": 1, "note": "decline"}`), "code", `"card.declined"`, "data", `{"reason":"no funds"}`, "pending", "")
	has(t, d.call("checkout", `{"id": 1, "note": "decline"}`), "code", `"card.declined"`, "pending", "")
	for _, name := range []string{"chrage", "timer.schedule"} {
		has(t, d.call(name, `{"after": "1s"}`), "code", "-32602", "data.code", `"tool.unknown"`)
	}
	for _, arguments := range []string{`[]`, `"x"`, `{"lineage": 1}`, `{"lineage": "a", "lineage": "b"}`, `{"idempotency_key": {}}`} {
		has(t, d.call("charge", arguments), "code", `"mcp.arguments.invalid"`)
	}
	has(t, d.call("waiting", `null`), "rows", "[]")
}

func TestAParkedCallGivesItsResultUnderTheKeyThatItNames(t *testing.T) {
	d := openDesk(t)
	parked := d.call("charge", `{"id": 1, "note": "vanish"}`)
	has(t, parked, "code", `"effect.reconcile_required"`, "pending", "true")
	attempt := parked.Get("attempt_id").Str
	has(t, d.call("tarski_effect_status", fmt.Sprintf(`{"id": %q}`, attempt)), "state", `"reconcile_required"`)
	d.http(http.MethodPost, "/v1/reconcile/"+attempt+"/resolve", nil, `{"outcome": "succeeded", "result": {"id": 5}}`)
	has(t, d.call("charge", fmt.Sprintf(`{"id": 1, "note": "vanish", "idempotency_key": %s}`, parked.Get("idempotency_key").Raw)), "id", "5")

	step := d.call("checkout", `{"id": 1, "note": "vanish"}`)
	has(t, step, "code", `"effect.reconcile_required"`, "pending", "true", "state", `"reconcile_required"`)
}

func TestASuspendedRunIsAnsweredAsPendingAndFoundAgain(t *testing.T) {
	d := openDesk(t)
	const arguments = `{"id": 1, "note": "wait", "idempotency_key": "k"}`
	running := d.with(admin, "?wait=10ms").call("checkout", arguments)
	has(t, running, "code", `"workflow.running"`, "pending", "true")
	run := running.Get("lineage").Str
	must(t, ready.Send(t.Context(), d.rt, run, "", "go"))
	has(t, d.call("checkout", arguments), "id", "1")
	has(t, d.call("checkout", fmt.Sprintf(`{"id": 1, "note": "wait", "lineage": %q}`, run)), "id", "1")
	has(t, d.call("checkout", `{"id": 2, "idempotency_key": "k"}`), "code", `"workflow.id.conflict"`, "pending", "")
	has(t, d.call("checkout", `{"id": 2}`), "id", "2")
	has(t, d.call("checkout", fmt.Sprintf(`{"id": 1, "note": "wait", "idempotency_key": "k", "lineage": %q}`, run)), "id", "1")
	has(t, d.call("checkout", `{"id": 3, "idempotency_key": "k", "lineage": "other"}`), "code", `"mcp.arguments.invalid"`)
}

func TestAnInputThatCannotShareTheArgumentsGoesUnderInput(t *testing.T) {
	type family struct {
		Lineage string `json:"lineage"`
	}
	nothing := tarski.NewTool("nothing", func(context.Context, struct{}) (*order, error) { return nil, nil }, tarski.Declaration{})
	d := openDesk(t, echoTool[family]("clash", ""), echoTool[[]int64]("list", ""), echoTool[any]("open", ""), nothing)
	has(t, d.listed("clash"), "inputSchema.required", `["input"]`, "inputSchema.properties.input.required", `["lineage"]`)
	has(t, d.call("clash", `{"input": {"lineage": "Stuart"}, "lineage": "kings"}`), "@this", `{"lineage":"Stuart"}`)
	has(t, d.call("clash", `{"lineage": "Stuart"}`), "code", `"mcp.arguments.invalid"`)
	if d.count("kings", "effect.admitted") != 1 || d.count("Stuart", "effect.admitted") != 0 {
		t.Error("the call went to the wrong lineage")
	}
	has(t, d.listed("list"), "inputSchema.properties.input.type", `"array"`, "outputSchema.properties.output.items.type", `"integer"`)
	has(t, d.call("list", `{"input": [9007199254740993]}`), "@this", `{"output":[9007199254740993]}`)
	has(t, d.call("list", `{"input": [], "more": 1}`), "code", `"mcp.arguments.invalid"`)
	has(t, d.call("open", `{"n": 9007199254740993, "lineage": "x"}`), "@this", `{"n":9007199254740993}`)
	has(t, d.listed("nothing"), "outputSchema.type", `"object"`, "outputSchema.required", "")
	has(t, d.call("nothing", `{}`), "@this", `{}`)
}

func TestAnEnclosedSchemaKeepsItsReferences(t *testing.T) {
	files := maps.Clone(deskApp)
	files["tarski.toml"] = &fstest.MapFile{Data: append(slices.Clip(deskApp["tarski.toml"].Data), "[tools.note]\nobserve = 'noted'\nschema = 'schemas/note.json'\n"...)}
	files["schemas/note.json"] = &fstest.MapFile{Data: []byte(`{"$ref": "#/$defs/note", "$defs": {"note": {"type": "object", "required": ["text"]}}}`)}
	listed := openApp(t, files).listed("note").Get("inputSchema").Raw
	arguments, err := schema.Compile("s.json", map[string][]byte{"s.json": []byte(listed)})
	must(t, err)
	must(t, arguments.Validate([]byte(`{"input": {"text": ""}, "lineage": "x"}`)))
	if arguments.Validate([]byte(`{"input": {}}`)) == nil {
		t.Errorf("%s takes a note with no text", listed)
	}
}

func TestAWaitEndsWhenItsClientHasGone(t *testing.T) {
	started, ended := make(chan struct{}), make(chan struct{})
	d := openDesk(t, tarski.NewTool("hang", func(ctx context.Context, _ struct{}) (int, error) {
		close(started)
		<-ctx.Done()
		close(ended)
		return 0, ctx.Err()
	}, tarski.Declaration{Mode: tarski.Ambient}))
	in, feed := io.Pipe()
	go func() {
		fmt.Fprintln(feed, `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"hang"}}`)
		<-started
		fmt.Fprintln(feed, `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}`)
		feed.Close()
	}()
	must(t, mcp.Relay(t.Context(), in, io.Discard, func(ctx context.Context, header http.Header, message []byte) (*http.Response, error) {
		return (&client.Client{Find: func(context.Context) (client.Target, error) {
			return client.Target{Handler: d.rt.Handler(admin), Token: admin}, nil
		}}).Relay(ctx, mcp.Path, nil, header, message)
	}))
	<-ended
}

func TestAListingPromisesOnlyWhatIsKnown(t *testing.T) {
	d := openDesk(t)
	has(t, d.listed("waiting"), "annotations.readOnlyHint", "true", "annotations.openWorldHint", "false",
		"inputSchema.properties.idempotency_key", "", "inputSchema.properties.lineage.type", `"string"`, "_meta.ui.resourceUri", `"ui://tarski/waiting"`)
	for _, name := range []string{"charge", "checkout"} {
		has(t, d.listed(name), "annotations.readOnlyHint", "false", "annotations.idempotentHint", "false", "annotations.destructiveHint", "true",
			"inputSchema.required", `["id"]`, "inputSchema.properties.id.description", `"Which order."`,
			"inputSchema.properties.idempotency_key.type", `"string"`, "outputSchema.properties.id.type", `"integer"`)
	}
	has(t, d.listed("everything"), "annotations.readOnlyHint", "true", "annotations.destructiveHint", "false")
	has(t, d.listed("approve"), "annotations.idempotentHint", "false", "inputSchema.required", `["row","head"]`)
}

func TestAPrincipalSeesAndReachesOnlyItsOwn(t *testing.T) {
	d := openDesk(t)
	for _, narrow := range []desk{d.with(clerk, ""), d.with(admin, "?principal=clerk")} {
		has(t, narrow.ask("tools/list", "", ""), "result.tools.#.name", `["waiting"]`, "result.cacheScope", `"private"`)
		has(t, narrow.ask("resources/list", "", ""), "result.resources.#.uri", `["ui://tarski/waiting"]`)
		has(t, narrow.ask("resources/read", "ui://tarski/everything", `"uri":"ui://tarski/everything",`), "error.code", "-32602")
		view := narrow.ask("resources/read", "ui://tarski/waiting", `"uri":"ui://tarski/waiting",`).Get("result.contents.0.text").Str
		if !strings.Contains(view, `"tool":"waiting"`) || strings.Contains(view, `"approvals":`) {
			t.Errorf("the View is missing, or offers an approval: %.200s", view)
		}
		has(t, narrow.call("waiting", `{"lineage": "acme:1"}`), "rows", "[]")
		has(t, narrow.call("waiting", `{}`), "code", `"auth.denied"`)
		has(t, narrow.call("tarski_facts", `{"lineage": "acme:1", "relation": "waiting"}`), "code", `"auth.denied"`)
		has(t, narrow.call("tarski_facts", `{}`), "code", `"auth.denied"`)
		has(t, narrow.call("charge", `{"id": 1, "lineage": "acme:1"}`), "code", `"effect.denied"`)
		has(t, narrow.call("checkout", `{"id": 1, "lineage": "acme:1"}`), "code", `"effect.denied"`)
	}
	has(t, d.with(clerk, "?lineage=acme:1").call("waiting", `{}`), "rows", "[]")
	has(t, d.with(clerk, "?principal=admin").ask("tools/list", "", ""), "code", `"auth.denied"`)
	has(t, d.with("wrong", "").ask("tools/list", "", ""), "status", "401")
}

func TestTheBuiltInsAnswerAndLeaveNoTrace(t *testing.T) {
	d := openDesk(t)
	d.request(1, 10)
	d.request(2, 20)
	first := d.call("tarski_facts", `{"relation": "waiting", "limit": 1}`)
	has(t, first, "rows", `[{"order":1,"cents":10}]`)
	has(t, d.call("tarski_facts", fmt.Sprintf(`{"relation": "waiting", "cursor": %s}`, first.Get("cursor").Raw)), "rows", `[{"order":2,"cents":20}]`, "cursor", "")
	has(t, d.call("tarski_facts", `{}`), `relations.#(%"waiting*")`, `"waiting(order: int, cents: int)"`)
	has(t, d.call("tarski_facts", `{"relatoin": "waiting"}`), "code", `"tool.input.invalid"`)
	has(t, d.call("tarski_why", `{"subject": "waiting(1, _)"}`), "holds", "true")
	has(t, d.call("tarski_why_not", `{"fact": "waiting(3, _)"}`), "holds", "false")
	has(t, d.call("waiting", `{}`), "head", first.Get("head").Raw)
}

func TestAViewOfAToolWithNoModePagesWithNoTrace(t *testing.T) {
	d := openDesk(t)
	d.request(1, 10)
	has(t, d.listed("tarski_page"), "_meta.ui.visibility", `["app"]`)
	const page = `{"tool": "everything", "input": {"limit": 5}, "lineage": "main"}`
	has(t, d.call("tarski_page", page), "rows", `[{"order":1,"cents":10}]`)
	has(t, d.with(clerk, "").call("tarski_page", page), "code", `"tool.unknown"`)
	has(t, d.call("tarski_page", `{"tool": "charge", "input": {"id": 1}}`), "code", `"tool.unknown"`)
	paged := d.count("main", "effect.admitted")
	d.call("everything", `{}`)
	if called := d.count("main", "effect.admitted"); paged != 0 || called != 1 {
		t.Errorf("%d calls were admitted after a page, and %d after a call", paged, called)
	}
}

func TestABadMessageGetsATypedError(t *testing.T) {
	d := openDesk(t)
	const ping = `{"jsonrpc":"2.0","id":7,"method":"ping"}`
	for _, c := range []struct {
		header       http.Header
		body         string
		status       int
		number, code string
	}{
		{nil, ``, 400, "-32700", "mcp.message.malformed"},
		{nil, ping[:20], 400, "-32700", "mcp.message.malformed"},
		{nil, strings.Repeat("[", 1<<20), 400, "-32700", "mcp.message.malformed"},
		{nil, "[" + ping + "]", 400, "-32600", "mcp.message.malformed"},
		{nil, `{"jsonrpc":"1.0","id":7,"method":"ping"}`, 400, "-32600", "mcp.message.malformed"},
		{nil, `{"jsonrpc":"2.0","id":7,"method":"tools/call"}`, 400, "-32600", "mcp.message.malformed"},
		{nil, `{"jsonrpc":"2.0","id":7,"method":"dance"}`, 200, "-32601", "mcp.method.unknown"},
		{nil, ping + strings.Repeat(" ", 16<<20), 413, "-32600", "mcp.message.too_large"},
		{http.Header{"Content-Type": {"text/plain"}}, ping, 415, "-32600", "mcp.message.malformed"},
		{http.Header{"Origin": {"https://elsewhere.example"}}, ping, 403, "-32600", "mcp.origin.denied"},
		{http.Header{"Host": {"rebound.example"}}, ping, 403, "-32600", "mcp.origin.denied"},
	} {
		status, answer := d.http(http.MethodPost, "/mcp", c.header, c.body)
		if status != c.status {
			t.Errorf("%.60s: status %d, want %d", c.body, status, c.status)
		}
		has(t, answer, "error.code", c.number, "error.data.code", `"`+c.code+`"`)
	}
	has(t, d.call("charge", `{"id": 1, "note": "`+strings.Repeat("x", 10<<20)+`"}`), "code", `"tool.input.too_large"`)
	has(t, d.call("charge", `{"id": 1}`), "id", "1")
}
