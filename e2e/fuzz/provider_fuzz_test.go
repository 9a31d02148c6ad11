package fuzz

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/net/idna"

	"github.com/tarski/tarski/internal/capability/a2ui"
	"github.com/tarski/tarski/internal/capability/httpfetch"
	"github.com/tarski/tarski/internal/capability/llm"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/value"
)

var (
	oneText  = []value.Column{{Name: "v", Type: value.TypeText}}
	provider = httpfetch.ResourceConfig{BaseURL: "http://pay.test", TLS: "allow_http", CredentialRef: "KEY", AllowedHosts: []string{"pay.test", "*.pay.test", "127.0.0.1", "::1"}}
)

func fetch(t *testing.T, env httpfetch.Env, request httpfetch.RequestConfig, v string) (effect.Result, error) {
	r, problems := httpfetch.NewResource("r", provider)
	binder, more := r.Bind(httpfetch.BindingConfig{Request: &request}, oneText)
	if err := append(problems, more...).Err(); err != nil {
		t.Fatal(err)
	}
	tool := httpfetch.New(map[string]*httpfetch.Resource{"r": r}, env)
	defer tool.Close()
	frozen, err := binder.Freeze(effect.Args{Row: value.Row{value.Text(v)}})
	if err != nil {
		return effect.Result{}, err
	}
	return sound(t, tool.Attempt(t.Context(), effect.Call{Attempt: 1, Request: frozen})), nil
}

// sound fails unless a result can be recorded, and is free of the credential.
func sound(t *testing.T, r effect.Result) effect.Result {
	t.Helper()
	if hides(t, string(r.Receipt)+r.Detail, ""); r.Receipt != nil && !json.Valid(r.Receipt) || r.Outcome != effect.Done && r.Code == "" || r.RetryAfter < 0 {
		t.Fatalf("%s %q, after %v: %s", r.Outcome, r.Code, r.RetryAfter, r.Receipt)
	}
	return r
}

// A write that was sent is never taken for unsent, and succeeds only if net/http reads a 2xx too.
func FuzzProviderResponse(f *testing.F) {
	var zipped bytes.Buffer
	z := gzip.NewWriter(&zipped)
	must(io.WriteString(z, `{"echo":"`+credential+`"}`))
	must(0, z.Close())
	f.Add(response(200, "Content-Encoding: gzip\r\nSet-Cookie: a=b\r\n", zipped.String()))
	f.Add(response(429, "Retry-After: 1.5\r\nRetry-After-Ms: 20\r\nX-Echo: "+credential+"\r\n", "\xff"))
	f.Add(response(503, "Retry-After: Wed, 21 Oct 2099 07:28:00 GMT\r\nDate: Wed, 21 Oct 2015 07:28:00 GMT\r\n", ""))
	f.Add("HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 201 X\r\nTransfer-Encoding: chunked\r\n\r\n2\r\n{}\r\n0\r\nA: b\r\n\r\n")
	f.Fuzz(func(t *testing.T, reply string) {
		got := must(fetch(t, network(func(*http.Request, string) string { return reply }), httpfetch.RequestConfig{Method: "POST", Path: "/"}, ""))
		status := 0
		for from := bufio.NewReader(strings.NewReader(reply)); status < 200; {
			r, err := http.ReadResponse(from, nil) //nolint:bodyclose // it reads a string
			if err != nil {
				break
			}
			status = r.StatusCode
		}
		if got.Outcome == effect.NotTaken || got.Outcome == effect.Done && status/100 != 2 || got.Outcome == effect.Refused && status/100 != 4 {
			t.Fatalf("the status %d is %s %s", status, got.Outcome, got.Code)
		}
		if gjson.GetBytes(got.Receipt, "response.headers.set-cookie").Exists() {
			t.Fatalf("a cookie is kept: %s", got.Receipt)
		}
	})
}

// Only a public address is dialled, and only for a host that net/url also takes for one of the resource's.
func FuzzEgress(f *testing.F) {
	f.Add("http://A.pay.test:8080/x?y#z", []byte{8, 8, 8, 8})
	f.Add("http://pay.test/", netip.MustParseAddr("::ffff:10.0.0.1").AsSlice())
	f.Add("http://bücher.pay.test\\@other.test/", netip.MustParseAddr("64:ff9b::7f00:1").AsSlice())
	f.Add("http://[::1]/", []byte{192, 168, 0, 1})
	f.Fuzz(func(t *testing.T, address string, answer []byte) {
		env := network(nil)
		env.Resolver = func(_ context.Context, host string) ([]netip.Addr, error) {
			if host != "pay.test" && !strings.HasSuffix(host, ".pay.test") {
				t.Errorf("%q was looked up", host)
			}
			if u, err := url.Parse(address); err == nil && u.Host != "" && !strings.EqualFold(u.Hostname(), host) {
				if ascii, _ := idna.Lookup.ToASCII(u.Hostname()); ascii != host {
					t.Errorf("%q was looked up for %q", host, u.Hostname())
				}
			}
			addr, _ := netip.AddrFromSlice(answer)
			if !addr.IsValid() {
				return nil, errors.New("no such host")
			}
			return []netip.Addr{addr}, nil
		}
		env.Dial = func(_ context.Context, to netip.AddrPort) (net.Conn, error) {
			if addr := to.Addr().Unmap(); !addr.IsGlobalUnicast() || addr.IsPrivate() {
				t.Errorf("%v was dialled", to)
			}
			return nil, errors.New("no network")
		}
		if _, err := fetch(t, env, httpfetch.RequestConfig{Method: "GET", URL: "$v"}, address); err != nil {
			coded(t, err)
		}
	})
}

// A model's answer has an output only if that fits the schema.
func FuzzModelAnswer(f *testing.F) {
	f.Add(false, uint8(0), `{"choices":[{"finish_reason":"stop","message":{"content":"{\"n\": 1}"}}],"usage":{"prompt_tokens":3}}`)
	f.Add(true, uint8(0), `{"stop_reason":"end_turn","content":[{"type":"text","text":"{\"n\":2}"}],"usage":{"output_tokens":3}}`)
	f.Add(true, uint8(229), `{"error":{"type":"rate_limit_error","message":"`+credential+`"}}`)
	files := map[string][]byte{"s.json": []byte(`{"type":"object","properties":{"n":{"type":"integer","maximum":9}},"required":["n"],"additionalProperties":false}`)}
	f.Fuzz(func(t *testing.T, anthropic bool, above200 uint8, body string) {
		r, problems := llm.NewResource("r", llm.ResourceConfig{Provider: map[bool]string{false: "openai", true: "anthropic"}[anthropic], Model: "m", HTTP: provider})
		binder, more := r.Bind(llm.BindingConfig{Prompt: diag.Source{Name: "p", Text: "$v"}, Schema: "s.json", Files: files}, oneText)
		must(0, append(problems, more...).Err())
		tool := httpfetch.New(map[string]*httpfetch.Resource{"r": r.HTTP}, network(func(*http.Request, string) string { return response(200+int(above200), asJSON, body) }))
		defer tool.Close()
		got := sound(t, llm.Tool{HTTP: tool}.Attempt(t.Context(), effect.Call{Request: must(binder.Freeze(effect.Args{Row: value.Row{value.Text("v")}}))}))
		output := gjson.GetBytes(got.Receipt, "output")
		if n := output.Get("n"); output.Exists() != (got.Outcome == effect.Done) || output.Exists() && (len(output.Map()) != 1 || n.Type != gjson.Number || n.Num > 9) {
			t.Fatalf("%s %s: %s", got.Outcome, got.Code, got.Receipt)
		}
	})
}

// callRemote fails unless a call gives JSON or a problem with a code, and neither has the credential.
func callRemote(t *testing.T, tool, input string, reply func(*http.Request, string) string) {
	w := newSite(t, network(reply)).do("POST", "/v1/tools/"+tool+"/invoke-transient", "", nil, `{"input":`+input+`}`, time.Minute)
	answer := gjson.Parse(w.Body.String())
	if hides(t, answer.Raw, ""); !json.Valid(w.Body.Bytes()) || answer.Get("code").Str == "internal" || answer.Get("output").Exists() == answer.Get("code").Exists() {
		t.Fatalf("%d %s", w.Code, w.Body)
	}
}

func rpcReply(request, members string) string {
	return response(200, asJSON, `{"jsonrpc":"2.0","id":`+gjson.Get(request, "id").Raw+`,`+members+`}`)
}

func FuzzMCPServerAnswer(f *testing.F) {
	const tools = `"result":{"tools":[{"name":"search","inputSchema":{"type":"object"},"outputSchema":{"type":"object","required":["n"]}}]}`
	f.Add(tools, `"result":{"content":[{"type":"text","text":"`+credential+`"}],"structuredContent":{"n":1}}`)
	f.Add(tools, `"error":{"code":-32602,"message":"no"}`)
	f.Add(`"result":{"tools":[null],"nextCursor":""}`, `"result":{"isError":true,"content":[null]}`)
	f.Fuzz(func(t *testing.T, listing, result string) {
		callRemote(t, "issues.search", `{}`, func(_ *http.Request, request string) string {
			switch gjson.Get(request, "method").Str {
			case "initialize":
				return rpcReply(request, `"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"s","version":"1"}}`)
			case "notifications/initialized":
				return response(202, "", "")
			case "tools/list":
				return rpcReply(request, listing)
			case "tools/call":
				return rpcReply(request, result)
			}
			return response(405, "", "")
		})
	})
}

func FuzzA2APeerAnswer(f *testing.F) {
	const card = `{"name":"p","supportedInterfaces":[{"url":"http://planner.test/rpc","protocolBinding":"JSONRPC","protocolVersion":"1.0"}]}`
	f.Add(card, `"result":{"message":{"messageId":"m","role":"ROLE_AGENT","parts":[{"text":"`+credential+`"},{"data":{"n":1}}]}}`)
	f.Add(card, `"result":{"task":{"id":"t","status":{"state":"TASK_STATE_COMPLETED"},"artifacts":[{"parts":[{"text":"x"},null]}]}}`)
	f.Add(strings.Replace(card, "JSONRPC", "HTTP+JSON", 1), `"error":{"code":-32001,"message":"gone"}`)
	f.Add(`{"supportedInterfaces":[null]}`, `"result":null`)
	f.Fuzz(func(t *testing.T, card, result string) {
		callRemote(t, "planner", `{"text":"go"}`, func(r *http.Request, request string) string {
			if r.Host != "planner.test" {
				t.Errorf("the card led to %s", r.Host)
			}
			if r.Method == http.MethodGet {
				return response(200, asJSON, card)
			}
			return rpcReply(request, result)
		})
	})
}

// An answer settles a call only if it names it, and any other is refused with a code.
func FuzzA2UIAnswer(f *testing.F) {
	f.Add(`{"version":"1.0","rendererFunctionResponse":{"functionCallId":"e1","value":{"n": 1}}}`)
	f.Add(`{"version":"v1.0","error":{"functionCallId":"e1","code":"c","message":"m"}}`)
	f.Fuzz(func(t *testing.T, message string) {
		hub := new(a2ui.Hub)
		client := must(hub.Connect("main", "p"))
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		result := make(chan effect.Result, 1)
		go func() {
			result <- hub.Offer().Tool.Attempt(ctx, effect.Call{Effect: "e1", Lineage: "main", Request: effect.Request{Input: []byte(`{"catalog":"c","function":"f"}`)}})
		}()
		<-client.Calls()
		id, err := hub.Answer("main", "p", []byte(message))
		if err != nil {
			coded(t, err)
			cancel()
		}
		if got := sound(t, <-result); (got.Outcome == effect.Unknown) != (err != nil) || err == nil && id != "e1" {
			t.Fatalf("%q, %v gave %s %s", id, err, got.Outcome, got.Code)
		}
	})
}
