//go:build linux

package e2e

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

// sizedAnswers gives /body/N and /header/N that many bytes. The body is small on the wire.
func sizedAnswers(w http.ResponseWriter, r request) {
	part, count, _ := strings.Cut(r.URL.Path[1:], "/")
	n, _ := strconv.Atoi(count)
	if part == "header" {
		w.Header().Set("X-Pad", strings.Repeat("x", n))
		return
	}
	respondZipped(strings.Repeat(zipped(strings.Repeat(" ", mib/2)), n/(mib/2)))(w, r)
}

func TestAServerUnderCapsOutlivesEachLimit(t *testing.T) {
	a := limitsApp(t, "pass")
	if *largeLimits {
		needLargeLimits(t)
		a.withWorkflows()
	}
	a.write("scripts/t.star", "def main(input):\n  return 'x' * input['n']")
	a.env = append(a.env, "HOOK=the-secret-of-the-hook")
	a.write("scripts/s.star", "def main(input):\n  for i in range(input['steps']): pass\n  return len([0] * input['items'])")
	a.write("tarski.toml", a.read("tarski.toml")+fmt.Sprintf(`
webhooks.h = { verify = "bearer", secret_ref = "HOOK", kind = "hooked" }
tools.note = { observe = "noted" }
tools.eval = { capability = "sandbox.eval", script = "scripts/s.star" }
tools.text = { capability = "sandbox.eval", script = "scripts/t.star" }
tools.fetch = { capability = "blob.get" }
tools.post = { capability = "http.fetch", resource = "p", request = { method = "POST", path = "/body/0", json = { a = "$half", b = "$half" } } }
tools.get = { capability = "http.fetch", resource = "p", request = { method = "GET", path = "/$part/$n" } }
tools.put = { capability = "http.fetch", resource = "p", request = { method = "PUT", path = "/body/0", headers = { x-pad = "${header?}" }, query = { q = "${url?}" } } }
capabilities.http_clients = ["p"]
resources.http.p = { base_url = %q, tls = "allow_http", private_network = ["127.0.0.1/32"] }
`, newProvider(t, sizedAnswers).URL))
	s := a.serveCapped(1024, 30)
	pad := func(n int) string { return strings.Repeat("x", n) }
	spaced := func(text string) func(int) string { return func(n int) string { return text + strings.Repeat(" ", n) } }
	input := func(format string) func(int) string {
		return func(n int) string { return `{"input":` + fmt.Sprintf(format, n) + "}" }
	}
	text := func(format string) func(int) string { return func(n int) string { return fmt.Sprintf(format, pad(n)) } }
	stored := func(n int) string {
		return `{"input":{"ref":` + gjson.Get(s.call(http.StatusOK, http.MethodPost, "/v1/blobs", pad(n)), "ref").Raw + "}}"
	}
	signal := func(n int) string {
		s.call(http.StatusOK, http.MethodPost, "/v1/workflows/hears/start", `{"lineage":"hearing","input":0}`)
		return text(`{"name":"note","payload":%q}`)(n)
	}
	const ping, get, put, eval = `{"jsonrpc":"2.0","id":1,"method":"ping"`, "/v1/tools/get/invoke-transient", "/v1/tools/put/invoke-transient", "/v1/tools/eval/invoke-transient"
	for _, c := range []struct {
		name, path, header, token string
		under, over               int
		body                      func(n int) string
		refusal                   string
		large                     bool
	}{
		{name: "headers", path: "/v1/tools/rows/call", header: "X-Pad", under: 60 * kib, over: 200 * kib, refusal: "431"},
		{name: "idempotency key", path: "/v1/tools/note/call", header: "Idempotency-Key", under: kib, over: 50 * kib, refusal: "tool.key.invalid"},
		{name: "JSON body", path: "/v1/tools/rows/call", under: 16*mib - kib, over: 200 * mib, body: spaced("{}"), refusal: "request.too_large", large: true},
		{name: "tool input", path: "/v1/tools/rows/call", under: 10*mib - kib, over: 15 * mib, refusal: "tool.input.too_large", large: true,
			body: func(n int) string { return `{"input":{` + strings.Repeat(" ", n) + "}}" }},
		{name: "MCP message", path: "/mcp", under: 16*mib - kib, over: 200 * mib, body: spaced(ping + "}"), refusal: "mcp.message.too_large", large: true},
		{name: "MCP nesting", path: "/mcp", under: 900, over: 1_000_000, refusal: "mcp.message.malformed",
			body: func(n int) string { return ping + `,"params":{"_meta":{"a":` + nested("[", "", "]", n) + "}}}" }},
		{name: "webhook", path: "/hooks/h", token: "the-secret-of-the-hook", under: 4*mib - kib, over: 200 * mib, body: spaced("{}"), refusal: "webhook.body.too_large", large: true},
		{name: "decoded response", path: get, under: 10 * mib, over: 4000 * mib, body: input(`{"part":"body","n":"%d"}`), refusal: "http.response.too_large", large: true},
		{name: "response headers", path: get, under: 250 * kib, over: 10 * mib, body: input(`{"part":"header","n":"%d"}`), refusal: "http.response.malformed"},
		{name: "request URL", path: put, under: 63 * kib, over: mib, refusal: "http.request.invalid", body: func(n int) string { return `{"input":{"header":"","url":"` + pad(n) + `"}}` }},
		{name: "request headers", path: put, under: 63 * kib, over: mib, refusal: "http.request.invalid", body: func(n int) string { return `{"input":{"url":"","header":"` + pad(n) + `"}}` }},
		{name: "request body", path: "/v1/tools/post/invoke-transient", under: 5*mib - kib, over: 9 * mib, body: text(`{"input":{"half":%q}}`), refusal: "http.request.invalid", large: true},
		{name: "blob content", path: "/v1/tools/fetch/invoke-transient", under: 10 * mib, over: 200 * mib, body: stored, refusal: "blob.too_large", large: true},
		{name: "workflow input", path: "/v1/workflows/takes/start", under: 10*mib - kib, over: 15 * mib, body: text(`{"lineage":"run","input":%q}`), refusal: "too_large", large: true},
		{name: "signal", path: "/v1/runs/hearing/signal", under: 10*mib - kib, over: 15 * mib, body: signal, refusal: "too_large", large: true},
		{name: "sandbox output", path: "/v1/tools/text/invoke-transient", under: 10*mib - kib, over: 30 * mib, body: input(`{"n":%d}`), refusal: "sandbox.output", large: true},
		{name: "sandbox input", path: eval, under: 10*mib - kib, over: 10*mib - 50, refusal: "tool.input.too_large", large: true,
			body: func(n int) string { return `{"input":{"steps":0,"items":0,"html":"` + strings.Repeat("<", n) + `"}}` }},
		{name: "sandbox steps", path: eval, under: 100_000, over: 1 << 50, body: input(`{"steps":%d,"items":0}`), refusal: "sandbox.limit.steps", large: true},
		{name: "sandbox memory", path: eval, under: 8 * mib, over: 1000 * mib, body: input(`{"steps":0,"items":%d}`), refusal: "sandbox.limit.memory", large: true},
	} {
		t.Run(c.name, func(t *testing.T) {
			if c.large {
				needLargeLimits(t)
			}
			send := func(n int) string {
				body := "{}"
				if c.body != nil {
					body = c.body(n)
				}
				r, err := http.NewRequestWithContext(t.Context(), http.MethodPost, strings.TrimSuffix(s.url, "/")+c.path, strings.NewReader(body))
				must(t, err)
				r.Header = http.Header{"Authorization": {"Bearer " + cmp.Or(c.token, s.token)}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
				if c.header != "" {
					r.Header.Set(c.header, pad(n))
				}
				response, err := http.DefaultClient.Do(r)
				must(t, err)
				defer response.Body.Close()
				answer, _ := io.ReadAll(io.LimitReader(response.Body, 500)) // one that is cut short matches nothing
				return response.Status + " " + string(answer)
			}
			if got := send(c.under); !strings.HasPrefix(got, "2") || strings.Contains(got, `"error"`) {
				t.Errorf("under the limit: %s", got)
			}
			if got := send(c.over); strings.HasPrefix(got, "2") || !strings.Contains(got, c.refusal) {
				t.Errorf("over the limit: %s", got)
			}
		})
	}
	s.call(http.StatusOK, http.MethodGet, "/healthz", "")
}
