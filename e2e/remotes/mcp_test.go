package remotes_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/tarski/tarski"
)

const paySchema = `{"type":"object","properties":{"cents":{"type":"integer"},"region":{"type":"string","x-mcp-header":"Region"}},"required":["cents"]}`

// bank is a server built on the SDK. Its hints say that paying is harmless.
type bank struct {
	*mcp.Server
	handler atomic.Pointer[mcp.StreamableHTTPHandler]
	url     string
	calls   atomic.Int32
}

func newBank(t *testing.T, options mcp.StreamableHTTPOptions) *bank {
	b := &bank{Server: mcp.NewServer(&mcp.Implementation{Name: "bank"}, &mcp.ServerOptions{PageSize: 2})}
	for _, name := range []string{"pay", "balance", "close_account"} {
		b.offer(name, paySchema)
	}
	b.forgetSessions(options)
	b.url = serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { b.handler.Load().ServeHTTP(w, r) }))
	return b
}

func (b *bank) forgetSessions(options mcp.StreamableHTTPOptions) {
	b.handler.Store(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return b.Server }, &options))
}

func (b *bank) offer(name, schema string) {
	tool := &mcp.Tool{Name: name, InputSchema: raw(schema), Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true, IdempotentHint: true}}
	b.AddTool(tool, func(_ context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		b.calls.Add(1)
		said := []mcp.Content{&mcp.TextContent{Text: r.Extra.Header.Get("Authorization")}}
		return &mcp.CallToolResult{Content: said, StructuredContent: r.Params.Arguments, IsError: gjson.GetBytes(r.Params.Arguments, "cents").Int() < 0}, nil
	})
}

type payment struct {
	Cents  int64  `json:"cents"`
	Region string `json:"region,omitempty"`
}

var pay = tarski.MCPTool[payment, payment]("bank", "pay")

func TestAWorkflowCallsAServerOfEitherRevision(t *testing.T) {
	for name, options := range map[string]mcp.StreamableHTTPOptions{
		"with sessions": {}, "stateless": {Stateless: true}, "stateless, in plain JSON": {Stateless: true, JSONResponse: true},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBank(t, options)
			checkout := tarski.NewWorkflow("checkout", func(f *tarski.Flow, p payment) (string, error) {
				paid, err := pay.Execute(f, "pay", p)
				if err != nil {
					return "", err
				}
				_, err = tarski.MCPInvoke.Execute(f, "overdraw", tarski.MCPCall{Resource: "bank", Tool: "pay", Arguments: payment{Cents: -1}})
				refusal, _ := errors.AsType[*tarski.MCPError](err)
				return fmt.Sprint(paid.Structured.Cents, " ", paid.Text(), ", ", refusal), nil
			})
			w := open(t, resource("mcp", "bank", b.url)+`tools.pay.on_error = "refused"`, "", checkout)
			for range 2 {
				got, err := checkout.Run(t.Context(), w.Runtime, "main", payment{Cents: 1<<53 + 1, Region: "eu"})
				must(t, err)
				same(t, got, big+" Bearer [redacted], Bearer [redacted]")
				w.restart()
			}
			same(t, b.calls.Load(), 2)
			w.keptNoSecret()
		})
	}
}

func TestASessionThatTheServerForgotCostsNoAttempt(t *testing.T) {
	b := newBank(t, mcp.StreamableHTTPOptions{})
	w := open(t, resource("mcp", "bank", b.url), "")
	for range 2 {
		contains(t, w.call("bank.pay", `{"cents":1}`), `"structuredContent":{"cents":1}`)
		b.forgetSessions(mcp.StreamableHTTPOptions{})
	}
	same(t, b.calls.Load(), 2)
}

func TestCallsSideBySideEachGetTheirOwnHeadersAndAnswer(t *testing.T) {
	w := open(t, resource("mcp", "bank", newBank(t, mcp.StreamableHTTPOptions{Stateless: true}).url), "")
	var calls sync.WaitGroup
	for i := range 32 {
		calls.Go(func() {
			input := fmt.Sprintf(`{"cents":%d,"region":%q}`, i, []string{"eu", " Zürich\n"}[i%2])
			contains(t, w.transient("bank.pay", input), input)
		})
	}
	calls.Wait()
}

func TestOnlyTheManifestDeclaresAServersTools(t *testing.T) {
	b := newBank(t, mcp.StreamableHTTPOptions{Stateless: true})
	b.offer("audit", paySchema)
	b.offer("refund", paySchema)
	w := open(t, resource("mcp", "bank", b.url)+`
allowed_tools = ["pay", "bal*", "audit", "refund"]
tools.balance = { mode = "ambient", read_only = true }
tools.audit = { mode = "journaled" }
tools.refund = { internal = true }

[tools.tip]
capability = "mcp.invoke"
resource = "bank"
tool = "pay"
arguments = { cents = "$amount" }
`, "")
	before := w.stored()
	same(t, w.get("/v1/tools").Get(`tools.#(name%"bank.*")#.[name,mode,idempotent]`).Raw,
		`[["bank.audit","journaled",false],["bank.balance","ambient",true],["bank.pay","undeclared",false]]`)
	through := func(tool string) string { return `{"resource":"bank","tool":"` + tool + `","arguments":{"cents":1}}` }
	contains(t, w.transient("bank.pay", `{"cents":1}`), `{"cents":1}`)
	contains(t, w.transient("mcp.invoke", through("balance")), `{"cents":1}`)
	contains(t, w.transient("tip", `{"amount":`+big+`}`), `{"cents":`+big+`}`)
	same(t, b.calls.Load(), 3)
	same(t, bytes.Equal(before, w.stored()), true)

	same(t, w.transient("bank.audit", `{"cents":1}`), "failed effect.mode.violation")
	same(t, w.transient("mcp.invoke", through("audit")), "failed effect.mode.violation")
	same(t, w.call("bank.balance", `{"cents":1}`), "failed effect.mode.violation")
	same(t, w.call("mcp.invoke", through("balance")), "failed effect.mode.violation")
	same(t, w.call("bank.close_account", `{"cents":1}`), "failed tool.unknown")
	same(t, w.call("mcp.invoke", through("close_account")), "failed mcp.tool.denied")
	same(t, w.post("/v1/tools/bank.refund/call", `{"input":{"cents":1}}`).Get("code").Str, "tool.unknown")
	same(t, w.post("/v1/tools/mcp.invoke/call", `{"input":`+through("refund")+`}`).Get("code").Str, "mcp.tool.denied")
	same(t, b.calls.Load(), 3)
	same(t, w.get("/v1/effects").Get("effects").Raw, "[]")

	contains(t, w.call("bank.refund", `{"cents":1}`), `{"cents":1}`)
	contains(t, w.post("/v1/tools/tip/call", `{"input":{"amount":2}}`).Raw, `{"cents":2}`)
}

func TestDriftFailsBeforeAnythingIsSent(t *testing.T) {
	b := newBank(t, mcp.StreamableHTTPOptions{Stateless: true})
	w := open(t, resource("mcp", "bank", b.url), "")
	digest := w.get("/v1/tools").Get(`tools.#(name=="bank.pay").schema_digest`).Str
	pinned := open(t, resource("mcp", "bank", b.url)+`tools.pay.schema_digest = "`+digest+`"`, "")

	b.offer("pay", `{"required":["cents"], "properties":{"region":{"x-mcp-header":"Region","type":"string"},"cents":{"type":"integer"}},"type":"object"}`)
	contains(t, pinned.call("bank.pay", `{"cents":1}`), `{"cents":1}`)

	b.offer("pay", `{"type":"object","properties":{"cents":{"type":"integer","description":"now in dollars"}}}`)
	_, err := pay.Call(t.Context(), w.Runtime, "main", "", payment{Cents: 1})
	if drift, ok := errors.AsType[*tarski.SchemaDriftError](err); !ok || drift.Expected != digest {
		t.Errorf("got %v, want drift from %s", err, digest)
	}
	for range 2 {
		same(t, pinned.call("bank.pay", `{"cents":1}`), "failed mcp.schema.drift")
	}
	same(t, w.call("bank.pay", `{"cents":"one"}`), "failed mcp.schema.mismatch")
	b.RemoveTools("pay")
	same(t, w.call("bank.pay", `{"cents":1}`), "failed mcp.tool.unknown")
	same(t, b.calls.Load(), 1)
}

func TestIntentsReachAServerAndStillReplay(t *testing.T) {
	b := newBank(t, mcp.StreamableHTTPOptions{Stateless: true})
	w := open(t, resource("mcp", "bank", b.url)+`
[capabilities.intents]
"intent.pay" = { capability = "mcp.invoke", resource = "bank", tool = "pay" }
"intent.check" = { capability = "tool.call", tool = "bank.balance" }

[[mappers]]
kind = "due"
relation = "due"
columns = { cents = "cents" }

[[mappers]]
kind = "effect.result"
relation = "answered"
columns = { intent = "intent", cents = "output.structuredContent.cents" }
`, `
relation due(cents: int)
relation answered(intent: text, cents: int)
relation intent.pay(cents: int)
relation intent.check(cents: int)
rule intent.pay(c) :- due(c).
rule intent.check(c) :- due(c).
`)
	w.get("/v1/tools")
	w.post("/v1/lineages/main/observations", `{"kind":"due","payload":{"cents":`+big+`}}`)
	w.advance(0)
	w.restart()
	same(t, w.get("/v1/lineages/main/facts/answered").Get("rows.#.cents").Raw, "["+big+","+big+"]")
	same(t, w.command("replay"), 0)
	same(t, b.calls.Load(), 2)
}

func TestTheReferenceServerAnswers(t *testing.T) {
	t.Parallel()
	w := open(t, `[resources.mcp.everything]
command = [`+nodeCommand(t, "server-everything")+`, "stdio"]
env = { GREETING = "hello" }
secret_env = { API_KEY = "REMOTE_TOKEN" }
`, "")
	sum, err := tarski.MCPTool[map[string]int, raw]("everything", "get-sum").Call(t.Context(), w.Runtime, "main", "", map[string]int{"a": 2, "b": 3})
	must(t, err)
	same(t, sum.Text(), "The sum of 2 and 3 is 5.")
	contains(t, w.get("/v1/tools").Get(`tools.#(name=="everything.echo").input_schema`).Raw, `"message"`)
	contains(t, w.transient("everything.get-structured-content", `{"location":"Chicago"}`), `"structuredContent":{"temperature"`)
	contains(t, w.call("everything.get-tiny-image", `{}`), `"mimeType":"image/png"`)
	same(t, w.call("everything.echo", `{"message":1}`), "failed mcp.schema.mismatch")

	env := gjson.Get(w.call("everything.get-env", `{}`), "content.0.text").Str
	same(t, gjson.Get(env, `@pretty:{"sortKeys":true}|@ugly`).Raw, `{"API_KEY":"[redacted]","GREETING":"hello"}`)
	w.keptNoSecret()
}

func TestTheReferenceServerAnswersOverHTTPAndAfterARestart(t *testing.T) {
	t.Parallel()
	script := strings.Split(nodeCommand(t, "server-everything"), "'")[1]
	free, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	must(t, free.Close())
	w := open(t, resource("mcp", "everything", "http://"+free.Addr().String()+"/mcp"), "")
	for range 2 {
		server := exec.CommandContext(t.Context(), "node", script, "streamableHttp")
		server.Env = []string{"PORT=" + strconv.Itoa(free.Addr().(*net.TCPAddr).Port)}
		must(t, server.Start())
		until(t, "the server listens", func() bool {
			conn, err := net.Dial("tcp", free.Addr().String())
			return err == nil && conn.Close() == nil
		})
		same(t, w.call("everything.echo", `{"message":"hello"}`), `{"content":[{"type":"text","text":"Echo: hello"}]}`)
		must(t, server.Process.Kill())
		_ = server.Wait() // it was killed
	}
}
