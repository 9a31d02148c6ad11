package main

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tarski/tarski/bench/internal/measure"
)

const mcpServer = "MCP"

// mcpTools are what an agent needs to observe, and to keep blobs.
const mcpTools = `
[tools]
message_submitted = { observe = "message.submitted" }
reminder_set = { observe = "reminder.set" }
question_asked = { observe = "question.asked" }
note_taken = { observe = "note.taken" }
put = { capability = "blob.put" }
get = { capability = "blob.get", mode = "ambient" }
`

// overMCP posts bytes, since a heavier client would hide what the server costs.
type overMCP struct{ api overHTTP }

func (m overMCP) tool(ctx context.Context, name, arguments string) (gjson.Result, error) {
	answer, err := m.api.send(ctx, "/mcp", http.Header{
		"Accept": {"application/json, text/event-stream"}, "Mcp-Protocol-Version": {"2026-07-28"}, "Mcp-Method": {"tools/call"}, "Mcp-Name": {name},
	}, fmt.Appendf(nil, `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":%q,"arguments":%s,`+
		`"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}}}`, name, arguments))
	content := gjson.GetBytes(answer, "result.structuredContent")
	if err == nil && (!content.Exists() || gjson.GetBytes(answer, "result.isError").Bool()) {
		err = fmt.Errorf("%s was answered with %.500s", name, answer)
	}
	return content, err
}

func (m overMCP) observe(ctx context.Context, kind string, n int) error {
	return measure.Each(ctx, m.api.callers, 0, n, func(ctx context.Context, i int) error {
		_, err := m.tool(ctx, strings.ReplaceAll(kind, ".", "_"), message(i))
		return err
	})
}

func (m overMCP) count(ctx context.Context, relation string) (int, error) {
	return pages(func(cursor string) (gjson.Result, error) {
		return m.tool(ctx, "tarski_facts", fmt.Sprintf(`{"relation":%q,"cursor":%q,"limit":1000}`, relation, cursor))
	})
}

func (m overMCP) why(ctx context.Context, fact string) (string, error) {
	proof, err := m.tool(ctx, "tarski_why", fmt.Sprintf(`{"subject":%q}`, fact))
	return proof.Raw, err
}

func (m overMCP) call(ctx context.Context, tool string, n int) (int, error) {
	out, err := m.tool(ctx, tool, fmt.Sprintf(`{"n":%d}`, n))
	return int(out.Get("n").Int()), err
}

func (m overMCP) run(ctx context.Context, n int) (int, error) {
	out, err := m.tool(ctx, "posts", fmt.Sprintf(`{"n":%d,"lineage":%q}`, n, runName(n)))
	return int(out.Get("n").Int()), err
}

func (m overMCP) blob(ctx context.Context, content []byte) ([]byte, error) {
	name, err := m.tool(ctx, "put", `{"content":"`+string(content)+`"}`)
	if err != nil {
		return nil, err
	}
	got, err := m.tool(ctx, "get", fmt.Sprintf(`{"ref":%q}`, name.Get("ref").Str))
	return []byte(got.Get("content").Str), err
}
