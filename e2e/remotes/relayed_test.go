package remotes_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"
)

// asAgent sends a request to the world's own MCP server, and returns its result.
func (w *world) asAgent(method, params string) gjson.Result {
	w.t.Helper()
	body := fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":%q,"params":%s}`, method, params)
	request, err := http.NewRequestWithContext(w.t.Context(), http.MethodPost, w.api+"/mcp", strings.NewReader(body))
	must(w.t, err)
	request.Header = http.Header{"Authorization": {"Bearer " + admin}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
	response, err := http.DefaultClient.Do(request)
	must(w.t, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	must(w.t, err)
	return gjson.GetBytes(answer, "result")
}

func TestArgumentsAreReadAlikeWhetherOrNotTheToolsWereListed(t *testing.T) {
	b := newBank(t, mcp.StreamableHTTPOptions{Stateless: true})
	b.offer("pay", `{"type":"object","properties":{"idempotency_key":{"type":"string"},"cents":{"type":"integer"}}}`)
	w := open(t, resource("mcp", "bank", b.url), "")
	call := func(tool, arguments string) string {
		result := w.asAgent("tools/call", `{"name":"bank.`+tool+`","arguments":`+arguments+`}`)
		return result.Get("structuredContent").Raw + result.Get("content.0.text|@fromstr|code").Str
	}
	repeat := func() {
		t.Helper()
		same(t, call("pay", `{"input":{"cents":1,"idempotency_key":"theirs"},"idempotency_key":"ours"}`), `{"cents":1,"idempotency_key":"theirs"}`)
		same(t, call("balance", `{"input":{"n":1},"cents":2,"idempotency_key":"ours"}`), `{"input":{"n":1},"cents":2}`)
	}
	repeat()
	w.restart()
	repeat()

	b.handler.Store(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return nil }, nil))
	w.restart()
	repeat()
	same(t, call("pay", `{"input":{"cents":3},"idempotency_key":"new"}`), "mcp.server.unavailable")
	same(t, w.get("/v1/effects").Get("effects.#").Int(), 2)
	same(t, b.calls.Load(), 2)
}

func TestAnOutputSchemaIsListedAndChecked(t *testing.T) {
	b := newBank(t, mcp.StreamableHTTPOptions{Stateless: true})
	for _, name := range []string{"pay", "balance"} {
		b.AddTool(&mcp.Tool{Name: name, InputSchema: raw(`{"type":"object"}`), OutputSchema: raw(paySchema)}, func(_ context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			if string(r.Params.Arguments) == "{}" {
				return &mcp.CallToolResult{}, nil
			}
			return &mcp.CallToolResult{StructuredContent: r.Params.Arguments}, nil
		})
	}
	w := open(t, resource("mcp", "bank", b.url)+"tools.balance.read_only = true", "")
	same(t, w.asAgent("tools/list", "{}").Get(`tools.#(name%"bank.*")#.[name,outputSchema.required,annotations.readOnlyHint,annotations.destructiveHint]`).Raw,
		`[["bank.balance",["cents"],true,false],["bank.close_account",false,true],["bank.pay",["cents"],false,true]]`)
	contains(t, w.call("bank.pay", `{"cents":1}`), `{"cents":1}`)
	for _, unfit := range []string{`{"cents":"one"}`, `{}`} {
		same(t, w.call("bank.pay", unfit), "reconcile_required mcp.output.mismatch")
		same(t, w.call("bank.balance", unfit), "failed mcp.output.mismatch")
	}
}
