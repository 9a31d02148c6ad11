package mcp_test

import (
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tarski/tarski"
)

// A media type with a parameter is not the usual form, so the SDK answers the second of each pair.
func TestAUsualCallIsAnsweredAsTheSDKAnswersIt(t *testing.T) {
	d := openDesk(t, echoTool[any]("echo", tarski.Ambient),
		tarski.NewTool("count", func(context.Context, struct{}) (int, error) { return 7, nil }, tarski.Declaration{Mode: tarski.Ambient}))
	d.request(1, 50)
	const meta = `"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}`
	compare := func(name, message string, changed http.Header) {
		t.Helper()
		header := http.Header{"Mcp-Protocol-Version": {"2026-07-28"}, "Mcp-Method": {"tools/call"}, "Mcp-Name": {name}}
		maps.Copy(header, changed)
		var answers [2][2]any
		for i, media := range []string{"application/json", "application/json; charset=utf-8"} {
			header.Set("Content-Type", media)
			status, answer := d.http(http.MethodPost, "/mcp", header, message)
			answers[i][0] = status
			must(t, json.Unmarshal([]byte(answer.Raw), &answers[i][1]))
		}
		if diff := cmp.Diff(answers[1], answers[0]); diff != "" {
			t.Errorf("%.300s with %v:\n%s", message, changed, diff)
		}
	}
	call := func(name, arguments string) string {
		return `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"` + name + `","arguments":` + arguments + `,` + meta + `}}`
	}
	for _, c := range [][2]string{
		{"echo", `{"a":"<\"é\n\u2028>"}`}, {"echo", `null`}, {"echo", `[]`}, {"echo", `{"a":` + strings.Repeat("[", 1000) + strings.Repeat("]", 1000) + `}`},
		{"count", `{}`}, {"count", `{"a":1}`}, {"charge", `{"id":1,"note":"decline"}`}, {"checkout", `{"id":1}`},
		{"waiting", `{}`}, {"tarski_facts", `{"relation":"waiting"}`}, {"absent", `{}`},
	} {
		compare(c[0], call(c[0], c[1]), nil)
		compare(c[0], strings.Replace(call(c[0], c[1]), meta, `"_meta":{"progressToken":1}`, 1), http.Header{"Mcp-Protocol-Version": {"2025-11-25"}})
	}
	for _, edit := range [][2]string{
		{`"id":1`, `"id":"a\"b"`}, {`"id":1`, `"id":1.5`}, {`"id":1`, `"id":{}`}, {`"id":1`, `"id":1,"id":2`}, {`"2.0"`, `"1.0"`}, {`"arguments":{},`, ``},
		{`"name":"count"`, `"name":"echo","name":"count"`}, {meta, `"_meta":1`}, {meta, `"_meta":{}`}, {`2026-07-28`, `2025-11-25`},
		{`ties":{}`, `ties":null`}, {`ties":{}`, `ties":{"roots":1}`}, {`ties":{}`, `ties":{"roots":{"listChanged":true}}`},
		{`ties":{}`, `ties":{},"io.modelcontextprotocol/clientInfo":{"name":"a","version":"1"}`}, {`ties":{}`, `ties":{},"io.modelcontextprotocol/clientInfo":{"name":1}`},
	} {
		compare("count", strings.Replace(call("count", "{}"), edit[0], edit[1], 1), nil)
	}
	for _, header := range []http.Header{
		{"Host": {"rebound.example"}}, {"Host": {"localhost:1"}}, {"Accept": {"application/json"}}, {"Last-Event-Id": {"1"}},
		{"Mcp-Name": {"echo"}}, {"Mcp-Name": {"count", "count"}}, {"Mcp-Name": {"=?base64?Y291bnQ=?="}}, {"Mcp-Method": {"ping"}},
		{"Mcp-Protocol-Version": {"2025-11-25"}}, {"Mcp-Protocol-Version": {"2030-01-01"}}, {"Mcp-Protocol-Version": nil},
	} {
		compare("count", call("count", "{}"), header)
	}
}
