//go:build linux

package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

const (
	loopbackOnly = `tls = "allow_http", private_network = ["127.0.0.1/32"]`

	greeting = `"result":{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"s","version":"1"}}`
	noMethod = `"error":{"code":-32601,"message":"no such method"}`
	oneTool  = `"result":{"tools":[{"name":"t"}]}`
)

func replyTo(r request, member string) string {
	return `{"jsonrpc":"2.0","id":` + gjson.Get(r.body, "id").Raw + "," + member + "}"
}

func resultOf(size int) string {
	return `"result":{"content":[{"type":"text","text":"` + strings.Repeat("x", size) + `"}]}`
}

// mcpServer has the tool t, and leaves one method to answer.
func mcpServer(method string, answer answerFunc) answerFunc {
	members := map[string]string{"server/discover": noMethod, "initialize": greeting, "tools/list": oneTool, "tools/call": resultOf(0)}
	return func(w http.ResponseWriter, r request) {
		w.Header().Set("Content-Type", "application/json")
		switch asked := gjson.Get(r.body, "method").Str; {
		case asked == method:
			answer(w, r)
		case members[asked] == "":
			w.WriteHeader(http.StatusAccepted)
		default:
			fmt.Fprint(w, replyTo(r, members[asked]))
		}
	}
}

func (a *app) callingRemote(resource string) []string {
	a.write("tarski.toml", "resources.mcp.m = { "+resource+`, tools.t = { mode = "ambient", read_only = true } }`)
	return []string{"tools", "call", "m.t", "{}"}
}

func answering(method string, answer func(w http.ResponseWriter, r request, n int)) func(*app, int) []string {
	return func(a *app, n int) []string {
		p := newProvider(a.t, mcpServer(method, func(w http.ResponseWriter, r request) { answer(w, r, n) }))
		return a.callingRemote(fmt.Sprintf("base_url = %q, %s", p.URL, loopbackOnly))
	}
}

// streaming sends n bytes of filler ahead of the answer.
func streaming(filler string) func(*app, int) []string {
	return answering("tools/call", func(w http.ResponseWriter, r request, n int) {
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprint(w, strings.Repeat(filler, n/len(filler)), "\n\ndata: ", replyTo(r, resultOf(0)), "\n\n")
	})
}

// listing sends pages of tools, each with a description of 1,000 bytes.
func listing(w http.ResponseWriter, r request, pages, tools int) {
	page, next := gjson.Get(r.body, "params.cursor").Int()+1, ""
	if page < int64(pages) {
		next = strconv.FormatInt(page, 10)
	}
	others := numbered(fmt.Sprintf(`{"name":"p%d_%%d","description":"%s"}`, page, strings.Repeat("x", 1000)), ",", tools)
	fmt.Fprint(w, replyTo(r, `"result":{"nextCursor":"`+next+`","tools":[{"name":"t"},`+others+"]}"))
}

// printing has a command answer with n bytes, after 200 MiB for the log.
func printing(a *app, n int) []string {
	a.write("server.sh", `while read -r line; do
  id=${line#*'"id":'}; start='{"jsonrpc":"2.0","id":'${id%%,*},
  case $line in
  *server/discover*) echo "$start"'`+noMethod+`}';;
  *'"initialize"'*) echo "$start"'`+greeting+`}';;
  *tools/list*) echo "$start"'`+oneTool+`}';;
  *tools/call*) yes `+strings.Repeat("x", 100)+` | head -c 200M >&2
    printf '%s"result":{"content":[]}' "$start"; head -c `+strconv.Itoa(n)+` /dev/zero | tr '\0' ' '; echo '}';;
  esac
done`)
	return a.callingRemote(`command = ["sh", "server.sh"], inherit_env = ["PATH"]`)
}

// completing has a model give the answer for n, which a schema then checks.
func completing(answer func(n int) string) func(*app, int) []string {
	return func(a *app, n int) []string {
		content, err := json.Marshal(answer(n))
		must(a.t, err)
		p := newProvider(a.t, respond(http.StatusOK, `{"choices":[{"finish_reason":"stop","message":{"content":`+string(content)+"}}]}"))
		a.write("prompts/p.md", "Answer.")
		a.write("schemas/s.json", `{"type":"object"}`)
		a.write("tarski.toml", fmt.Sprintf(`
capabilities.models = ["m"]
resources.model.m = { provider = "openai", model = "m", base_url = %q, %s }
tools.ask = { capability = "llm.complete", resource = "m", prompt = "prompts/p.md", schema = "schemas/s.json", mode = "ambient" }`, p.URL, loopbackOnly))
		return []string{"tools", "call", "ask", "{}"}
	}
}

var remoteLimits = []limit{
	{name: "remote answer", under: 10*mib - kib, over: 500 * mib, code: "response.too_large", large: true,
		try: answering("tools/call", func(w http.ResponseWriter, r request, n int) { fmt.Fprint(w, replyTo(r, resultOf(n))) })},
	{name: "remote stream of one event", under: 10*mib - kib, over: 500 * mib, code: "response.too_large", large: true, try: streaming("data:\n")},
	{name: "remote stream of empty events", under: 10*mib - kib, over: 20 * mib, code: "response.too_large", try: streaming("data:\n\n")},
	{name: "remote line", under: 10*mib - kib, over: 1000 * mib, code: "mcp.response.too_large", large: true, try: printing},
	{name: "remote listing pages", under: 100, over: 1 << 40, code: "mcp.response.too_large",
		try: answering("tools/list", func(w http.ResponseWriter, r request, n int) { listing(w, r, n, 1) })},
	{name: "remote listing bytes", under: 5000, over: 9000, code: "mcp.response.too_large", large: true,
		try: answering("tools/list", func(w http.ResponseWriter, r request, n int) { listing(w, r, 2, n) })},
	{name: "model answer", under: 10*mib - kib, over: 200 * mib, code: "http.response.too_large", large: true,
		try: completing(func(n int) string { return `{"a":"` + strings.Repeat("x", n) + `"}` })},
	{name: "model answer nesting", under: 127, over: 1_000_000, code: "llm.",
		try: completing(func(n int) string { return `{"a":` + nested("[", "", "]", n) + "}" })},
	{name: "model request", under: 10*mib - kib, over: 15 * mib, code: "http.request.invalid", large: true, try: func(a *app, n int) []string {
		command := completing(func(int) string { return "{}" })(a, 0)
		a.write("prompts/p.md", strings.Repeat("<", n))
		return command
	}},
	{name: "body from a Go tool", under: 64 * mib, over: 1 << 40, code: "the body is over 64 MiB", large: true, memory: 512, try: func(a *app, n int) []string {
		a.withWorkflows()
		a.env = append(a.env, "PROVIDER="+newProvider(a.t, accept).URL)
		return []string{"tools", "call", "send", strconv.Itoa(n)}
	}},
	{name: "credential file", under: 64 * kib, over: 500 * mib, code: "http.credential.unresolved", large: true, try: func(a *app, n int) []string {
		a.write("secret", strings.Repeat("s", n))
		return a.callingRemote(fmt.Sprintf(`base_url = %q, credential_ref = "file:secret", %s`, newProvider(a.t, mcpServer("none", nil)).URL, loopbackOnly))
	}},
}
