package remotes_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"
)

// handshake answers all but a call, as a server of the older revision with these tools.
func handshake(message gjson.Result, tools ...string) string {
	switch message.Get("method").Str {
	case "initialize":
		return reply(message, `"result":{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"faulty","version":"1"}}`)
	case "tools/list":
		listed := `{"inputSchema":{"type":"object"},"annotations":{"idempotentHint":true},"name":"`
		return reply(message, `"result":{"ttlMs":86400000,"tools":[`+listed+strings.Join(tools, `"},`+listed)+`"}]}`)
	}
	return reply(message, `"error":{"code":-32601,"message":"no such method"}`)
}

func reply(to gjson.Result, member string) string {
	return `{"jsonrpc":"2.0","id":` + to.Get("id").Raw + `,` + member + `}`
}

const (
	fine       = `"result":{"content":[]}`
	fineOutput = `{"content":[]}`
)

type fault func(w http.ResponseWriter, r *http.Request, message gjson.Result)

// faulty counts the requests of one method, and has a fault answer them.
func faulty(method string, count *atomic.Int32, answer fault) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		w.Header().Set("Content-Type", "application/json")
		switch message := gjson.ParseBytes(body); {
		case message.Get("method").Str == method:
			count.Add(1)
			answer(w, r, message)
		case !message.Get("id").Exists() || !message.Get("method").Exists():
			w.WriteHeader(http.StatusAccepted)
		case message.Get("method").Str == "tools/call":
			fmt.Fprint(w, reply(message, fine))
		default:
			fmt.Fprint(w, handshake(message, "act"))
		}
	}
}

func drop(http.ResponseWriter, *http.Request, gjson.Result)       { panic(http.ErrAbortHandler) }
func hang(_ http.ResponseWriter, r *http.Request, _ gjson.Result) { <-r.Context().Done() }

func says(member string) fault {
	return func(w http.ResponseWriter, _ *http.Request, m gjson.Result) { fmt.Fprint(w, reply(m, member)) }
}

func status(code int) fault {
	return func(w http.ResponseWriter, r *http.Request, _ gjson.Result) {
		w.Header().Set("Location", r.URL.Path)
		w.WriteHeader(code)
	}
}

func badRequest(w http.ResponseWriter, r *http.Request, m gjson.Result) {
	w.WriteHeader(http.StatusBadRequest)
	says(`"error":{"code":-32602,"message":"no"}`)(w, r, m)
}

// streams sends events, with the request's id for each ID in them.
func streams(events string) fault {
	return func(w http.ResponseWriter, _ *http.Request, m gjson.Result) {
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprint(w, strings.ReplaceAll(events, "ID", m.Get("id").Raw))
	}
}

var huge = `"result":{"content":[],"x":"` + strings.Repeat("x", 10<<20) + `"}`

func TestEachFaultOfAServerIsClassedAndNothingIsResent(t *testing.T) {
	const parked = "reconcile_required "
	for name, c := range map[string]struct {
		fault fault
		want  string
	}{
		"dropped":           {drop, parked + "http.connection.lost"},
		"hung":              {hang, parked + "mcp.timeout"},
		"redirected":        {status(307), parked + "http.status.307"},
		"unavailable":       {status(503), parked + "http.status.503"},
		"forbidden":         {status(403), "failed http.status.403"},
		"unauthorised":      {status(401), "blocked http.credential.rejected"},
		"empty":             {status(202), parked + "mcp.response.malformed"},
		"not JSON":          {says(`"result":{`), parked + "mcp.response.malformed"},
		"not a result":      {says(`"result":7`), parked + "mcp.response.malformed"},
		"oversized":         {says(huge), parked + "http.response.too_large"},
		"oversized event":   {streams("data: {" + huge + "}\n\n"), parked + "http.response.too_large"},
		"malformed event":   {streams("data: {\n\n"), parked + "mcp.response.malformed"},
		"resumable stream":  {streams("id: 1\nretry: 1\ndata:\n\n"), parked + "mcp.connection.lost"},
		"internal error":    {says(`"error":{"code":-32603,"message":"oops"}`), parked + "mcp.server.error"},
		"invalid":           {says(`"error":{"code":-32602,"message":"no"}`), parked + "mcp.server.error"},
		"invalid, as a 400": {badRequest, parked + "mcp.server.error"},
		"no such method":    {says(`"error":{"code":-32601,"message":"no"}`), "failed mcp.request.rejected"},
		"tool error":        {says(`"result":{"isError":true,"content":[]}`), parked + "mcp.tool.error"},
		"asks for input":    {says(`"result":{"resultType":"input_required","requestState":"again"}`), parked + "mcp.input.required"},
		"unknown content":   {says(`"result":{"content":[{"type":"smell"}]}`), `{"content":[{"type":"smell"}]}`},
		"pings first": {streams(": hello\r\n\r\ndata: {\"jsonrpc\":\"2.0\",\"id\":\"p\",\"method\":\"ping\"}\r\n\r\n" +
			"data: {\"jsonrpc\":\"2.0\",\r\ndata: \"id\":ID," + fine + "}\r\n\r\n"), fineOutput},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var calls atomic.Int32
			manifest := resource("mcp", "remote", serve(t, faulty("tools/call", &calls, c.fault)))
			if name == "hung" {
				manifest += `timeout = "1s"`
			}
			w := open(t, strings.Replace(manifest, "max_attempts = 1", "max_attempts = 5", 1), "")
			same(t, w.call("remote.act", "{}"), c.want)
			w.advance(time.Hour)
			same(t, calls.Load(), 1)
		})
	}
}

func TestAnErrorIsARefusalOnlyFromAToolThatIsSafeToRepeatOrVouchedFor(t *testing.T) {
	for _, declared := range []string{"read_only = true", "idempotent = true", `on_error = "refused"`} {
		for code, answer := range map[string]fault{"mcp.tool.error": says(`"result":{"isError":true,"content":[]}`), "mcp.request.rejected": badRequest} {
			var calls atomic.Int32
			manifest := resource("mcp", "remote", serve(t, faulty("tools/call", &calls, answer))) + "tools.act." + declared
			w := open(t, strings.Replace(manifest, "max_attempts = 1", "max_attempts = 5", 1), "")
			same(t, w.call("remote.act", "{}"), "failed "+code)
			w.advance(time.Hour)
			same(t, calls.Load(), 1)
		}
	}
}

func TestAFaultBeforeTheCallIsNotTaken(t *testing.T) {
	gone := httptest.NewServer(nil)
	gone.Close()
	var count atomic.Int32
	for url, want := range map[string]string{
		gone.URL: "http.connect.failed",
		serve(t, faulty("initialize", &count, drop)):                                              "http.connection.lost",
		serve(t, faulty("tools/list", &count, status(500))):                                       "http.status.500",
		serve(t, faulty("tools/list", &count, says(`"result":{}`))):                               "mcp.response.malformed",
		serve(t, faulty("tools/list", &count, says(`"result":{"tools":[],"nextCursor":"more"}`))): "mcp.response.too_large",
	} {
		same(t, open(t, resource("mcp", "remote", url), "").call("remote.act", "{}"), "exhausted "+want)
	}
}

func TestLoopbackIsClosedUnlessTheManifestOpensIt(t *testing.T) {
	var requests atomic.Int32
	url := serve(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	w := open(t, strings.ReplaceAll(resource("mcp", "remote", url)+resource("a2a", "peer", url), "private_network = true", ""), "")
	same(t, w.call("remote.act", "{}"), "failed http.egress.denied")
	same(t, w.call("peer", `{"text":"hello"}`), "failed http.egress.denied")
	same(t, requests.Load(), 0)
}

func TestOnlyAToolDeclaredIdempotentIsRepeated(t *testing.T) {
	var calls atomic.Int32
	arrived := make(chan struct{}, 2)
	url := serve(t, faulty("tools/call", &calls, func(w http.ResponseWriter, r *http.Request, m gjson.Result) {
		if arrived <- struct{}{}; calls.Load() == 1 {
			drop(w, r, m)
		}
		says(fine)(w, r, m)
	}))
	w := open(t, strings.Replace(resource("mcp", "remote", url), "retry.max_attempts = 1", "tools.act.idempotent = true", 1), "")
	ended := make(chan string)
	go func() { ended <- w.call("remote.act", "{}") }()
	<-arrived
	w.advance(time.Minute)
	same(t, <-ended, fineOutput)
	same(t, calls.Load(), 2)
}

func TestAHungServerStallsNothingElseAndIsListedOnceItIsBack(t *testing.T) {
	t.Parallel()
	var count atomic.Int32
	stuck, back := make(chan struct{}), make(chan struct{})
	slow := serve(t, faulty("initialize", &count, func(w http.ResponseWriter, _ *http.Request, m gjson.Result) {
		close(stuck)
		<-back
		fmt.Fprint(w, handshake(m))
	}))
	held := make(chan struct{})
	quick := serve(t, faulty("tools/call", &count, func(w http.ResponseWriter, r *http.Request, m gjson.Result) {
		if m.Get("params.arguments.hold").Bool() {
			close(held)
			<-back
		}
		says(fine)(w, r, m)
	}))
	w := open(t, resource("mcp", "slow", slow)+resource("mcp", "quick", quick), "")
	ended := make(chan string)
	go func() { ended <- w.call("slow.act", "{}") }()
	go func() { ended <- w.call("quick.act", `{"hold":true}`) }()
	<-stuck
	<-held
	same(t, w.call("quick.act", "{}"), fineOutput)
	listed := func() string { return w.get("/v1/tools").Get(`tools.#(name%"*.act")#.name`).Raw }
	same(t, listed(), `["quick.act"]`)
	close(back)
	same(t, <-ended+<-ended, fineOutput+fineOutput)
	same(t, listed(), `["quick.act","slow.act"]`)
}
