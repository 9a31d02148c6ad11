package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tarski/tarski"
	"github.com/tarski/tarski/bench/internal/measure"
	"github.com/tarski/tarski/bench/internal/sink"
)

const token = "only-for-the-benchmark"

type terms struct {
	A int `json:"a"`
	B int `json:"b"`
}

type total struct {
	Sum int `json:"sum"`
}

// caller is a measure.Contender. It posts bytes, since a heavier client would hide what the servers cost.
type caller struct {
	way, url string
	client   *http.Client
	// runtime is nil for the bare server.
	runtime *tarski.Runtime
	added   atomic.Int64
}

func (c *caller) add(_ context.Context, t terms) (total, error) {
	c.added.Add(1)
	return total{t.A + t.B}, nil
}

// bareServer uses the SDK's fastest way: a raw handler, which checks no schema, and no token.
func (c *caller) bareServer() http.Handler {
	server := sdk.NewServer(&sdk.Implementation{Name: bare}, nil)
	server.AddTool(&sdk.Tool{Name: "add", InputSchema: json.RawMessage(`{"type":"object"}`)}, func(ctx context.Context, r *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		var t terms
		if err := json.Unmarshal(r.Params.Arguments, &t); err != nil {
			return nil, err
		}
		sum, _ := c.add(ctx, t)
		output, err := json.Marshal(sum)
		return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: string(output)}}, StructuredContent: json.RawMessage(output)}, err
	})
	return sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, &sdk.StreamableHTTPOptions{Stateless: true, JSONResponse: true})
}

func trial(ctx context.Context, o options, way string) (rate measure.Rate, err error) {
	folder, err := os.MkdirTemp(o.Folder, "tarski-")
	if err != nil {
		return rate, err
	}
	c := &caller{way: way, client: sink.Client(o.callers)}
	defer func() { err = errors.Join(err, c.Close(), os.RemoveAll(folder)) }()
	handler := c.bareServer()
	if way != bare {
		add := tarski.NewTool("add", c.add, tarski.Declaration{Mode: tarski.Mode(way)})
		if c.runtime, err = tarski.Open(ctx, tarski.Config{Store: filepath.Join(folder, "store.db"), Register: []tarski.Definition{add}}); err != nil {
			return rate, err
		}
		handler = c.runtime.Handler(token)
	}
	server := httptest.NewServer(handler)
	defer server.Close()
	c.url = server.URL
	warm := o.operations / 20
	return measure.Intake(ctx, c, o.callers, warm, warm+o.operations)
}

func (c *caller) send(ctx context.Context, body []byte) ([]byte, error) {
	return sink.Exchange(ctx, c.client, c.url+"/mcp", http.Header{
		"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"},
		"Mcp-Protocol-Version": {"2026-07-28"}, "Mcp-Method": {"tools/call"}, "Mcp-Name": {"add"},
	}, body)
}

func (c *caller) Submit(ctx context.Context, n int) error {
	answer, err := c.send(ctx, fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"add","arguments":{"a":%[1]d,"b":1},`+
		`"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}}}`, n))
	if err == nil && !bytes.Contains(answer, fmt.Appendf(nil, `"structuredContent":{"sum":%d}`, n+1)) {
		return fmt.Errorf("call %d was answered with %s", n, answer)
	}
	return err
}

// Drain has nothing to wait for: a call is on disk before it is answered.
func (c *caller) Drain(context.Context, int) error { return nil }

// Verify requires one run of the tool for each call, and one effect for each that is journaled.
func (c *caller) Verify(ctx context.Context, calls int) error {
	if added := c.added.Load(); added != int64(calls) {
		return fmt.Errorf("%d calls ran the tool %d times", calls, added)
	}
	if c.way == bare {
		return nil
	}
	succeeded, err := c.runtime.Facts(ctx, "main", "effect.succeeded")
	if want := map[string]int{journaled: calls}[c.way]; err == nil && len(succeeded) != want {
		return fmt.Errorf("%d effects succeeded, not %d", len(succeeded), want)
	}
	return err
}

func (c *caller) Close() error {
	if c.runtime == nil {
		return nil
	}
	return c.runtime.Close()
}
