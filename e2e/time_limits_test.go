//go:build linux

package e2e

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/tarski/tarski/internal/journal/postgres/pgtest"
	"github.com/tarski/tarski/internal/journal/sqlite"
)

// drip begins an answer, and keeps it alive for ever.
func drip(w http.ResponseWriter, r request) {
	w.Header().Set("Content-Type", "text/event-stream")
	for beat := time.Tick(time.Second); ; {
		fmt.Fprint(w, ":\n\n")
		_ = http.NewResponseController(w).Flush() // a client that has gone ends the context
		select {
		case <-beat:
		case <-r.Context().Done():
			return
		}
	}
}

// stalling sends the start of a request, and returns what has come when the server hangs up. A client
// that is deaf reads nothing, and learns of the end by writing.
func (s *server) stalling(start string, deaf bool) func() string {
	return func() string {
		conn, err := new(net.Dialer).DialContext(s.t.Context(), "tcp", strings.TrimPrefix(s.url, "http://"))
		if err != nil {
			s.t.Error(err)
			return ""
		}
		defer conn.Close()
		_, err = io.WriteString(conn, start)
		for deaf && err == nil {
			_, err = conn.Write(make([]byte, mib))
		}
		answer, _ := io.ReadAll(io.LimitReader(conn, kib)) // the end may be a reset
		return string(answer)
	}
}

// busyPeer is an A2A peer that finishes no task, and does not answer a message that says "hang".
func busyPeer(w http.ResponseWriter, r request) {
	const task = `{"id":"t","contextId":"c","status":{"state":"TASK_STATE_WORKING"}}`
	switch {
	case r.Method == http.MethodGet:
		fmt.Fprintf(w, `{"name":"p","supportedInterfaces":[{"url":"http://%s","protocolBinding":"JSONRPC","protocolVersion":"1.0"}]}`, r.Host)
	case strings.Contains(r.body, `"hang"`):
		hang(w, r)
	case strings.Contains(r.body, "GetTask"):
		fmt.Fprint(w, replyTo(r, `"result":`+task))
	default:
		fmt.Fprint(w, replyTo(r, `"result":{"task":`+task+"}"))
	}
}

// ending returns what a command has said when it ends.
func (a *app) ending(command ...string) func() string {
	return func() string {
		p := a.startCapped(384, 20, command...)
		p.status()
		return p.output()
	}
}

// Each time-out is met at its default, except a peer's deadline of a day. One that never ends outlasts
// the server, which fails the last call.
func TestEachLimitOnTimeEndsWhatStalls(t *testing.T) {
	needLargeLimits(t)
	a, other := emptyFolder(t), limitsApp(t, "pass")
	a.withWorkflows()
	a.write("prompts/p.md", "Answer.")
	const secret = "the-secret-of-the-hook"
	a.env = append(a.env, "HOOK="+secret)
	a.write("scripts/s.star", "def main(input):\n  return max(range(1 << 60))")
	a.write("tarski.toml", fmt.Sprintf(`
webhooks.h = { verify = "bearer", secret_ref = "HOOK", kind = "hooked" }
tools.eval = { capability = "sandbox.eval", script = "scripts/s.star" }
tools.get = { capability = "http.fetch", resource = "p", request = { method = "GET", path = "/$how" } }
tools.ask = { capability = "llm.complete", resource = "m", prompt = "prompts/p.md" }
tools.post = { capability = "http.fetch", resource = "p", request = { method = "POST", path = "/hang" } }
capabilities = { http_clients = ["p"], models = ["m"] }
resources.model.m = { provider = "openai", model = "m", base_url = %[4]q, %[3]s }
resources.a2a.peer = { base_url = %[5]q, %[3]s, idempotent = true, deadline = "1m" }
resources.http.p = { base_url = %[1]q, %[3]s }
resources.mcp.m = { base_url = %[2]q, %[3]s, tools.t = { read_only = true } }
resources.mcp.silent = { base_url = "%[1]s/hang", %[3]s }`,
		newProvider(t, byPath(map[string]answerFunc{"hang": hang, "drip": drip})).URL, newProvider(t, mcpServer("tools/call", drip)).URL, loopbackOnly,
		newProvider(t, drip).URL, newProvider(t, busyPeer).URL))
	s := a.serveCapped(1024, 30)
	posting := func(path, body string) func() string { return s.stalling(s.head("POST "+path, len(body))+body, false) }
	calling := func(tool, input string) func() string {
		return posting("/v1/tools/"+tool+"/invoke-transient", `{"input":`+input+"}")
	}
	defer s.open("/v1/lineages/run/a2ui", s.token).Body.Close()
	held, err := sqlite.Open(t.Context(), filepath.Join(other.dir, "held.db"), sqlite.Options{})
	must(t, err)
	defer held.Close()
	database := pgtest.NewProxy(t, pgtest.URL(t))
	database.SilenceAfter(2 * kib)
	blob := gjson.Get(s.call(http.StatusOK, http.MethodPost, "/v1/blobs", strings.Repeat("x", 64*mib)), "ref").Str
	var waits sync.WaitGroup
	for _, c := range []struct {
		name  string
		limit time.Duration
		wait  func() string
		says  string
	}{
		{"headers", 10 * time.Second, s.stalling("GET /healthz HTTP/1.1\r\n", false), ""},
		{"webhook", time.Minute, s.stalling(strings.Replace(s.head("POST /hooks/h", 9), s.token, secret, 1)+"{", false), "webhook.body.incomplete"},
		{"request", 5 * time.Minute, s.stalling(s.head("POST /v1/lineages/main/observations", 9)+"{", false), "request.invalid"},
		{"upload", 5 * time.Minute, s.stalling(s.head("POST /v1/blobs", 9)+"x", false), "request.invalid"},
		{"download", 5 * time.Minute, s.stalling(s.head("GET /v1/blobs/"+blob, 0), true), "200 OK"},
		{"silent provider", 30 * time.Second, calling("get", `{"how":"hang"}`), "http.timeout"},
		{"endless response", 30 * time.Second, calling("get", `{"how":"drip"}`), "http.timeout"},
		{"endless remote stream", 30 * time.Second, calling("m.t", "{}"), "mcp.timeout"},
		{"silent listing", 3 * time.Second, s.stalling(s.head("GET /v1/tools", 0), false), "200 OK"},
		{"sandbox", 10 * time.Second, calling("eval", "{}"), "sandbox.limit.time"},
		{"endless model", 10 * time.Minute, calling("ask", "{}"), "http.timeout"},
		{"silent peer", 30 * time.Second, calling("peer", `{"text":"hang"}`), "http.timeout"},
		{"endless task", time.Minute, a.ending("tools", "call", "peer", `{"text":"work"}`), "effect.overdue"},
		{"silent A2UI client", 30 * time.Second, a.ending("workflows", "start", "asks", "0", "--lineage", "run", "--wait"), "a2ui.timeout"},
		{"agent's call", 20 * time.Second, posting("/mcp", `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"post"}}`), "tool.call.pending"},
		{"store lock", 5 * time.Second, other.ending("facts", "r", "--store", "held.db"), "store.locked"},
		{"silent database", 10 * time.Second, other.ending("facts", "r", "--store", database.URL), "store.unavailable"},
	} {
		waits.Go(func() {
			began := time.Now()
			got := c.wait()
			if t.Logf("%s: %v", c.name, time.Since(began)); time.Since(began) < c.limit || !strings.Contains(got, c.says) {
				t.Errorf("%s, with a limit of %v, ended after %v: %.500q", c.name, c.limit, time.Since(began), got)
			}
		})
	}
	waits.Wait()
	s.call(http.StatusOK, http.MethodGet, "/healthz", "")
}

func (s *server) head(request string, length int) string {
	return fmt.Sprintf("%s HTTP/1.1\r\nHost: %s\r\nAuthorization: Bearer %s\r\nConnection: close\r\nContent-Type: application/json\r\n"+
		"Accept: application/json, text/event-stream\r\nContent-Length: %d\r\n\r\n",
		request, strings.TrimPrefix(s.url, "http://"), s.token, length)
}
