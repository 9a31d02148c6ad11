//go:build linux

package e2e

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"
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

// Each time-out is met at its default. One that never ends outlasts the server, which fails the last call.
func TestEachLimitOnTimeEndsWhatStalls(t *testing.T) {
	needLargeLimits(t)
	a := emptyFolder(t)
	const secret = "the-secret-of-the-hook"
	a.env = append(a.env, "HOOK="+secret)
	a.write("scripts/s.star", "def main(input):\n  return max(range(1 << 60))")
	a.write("tarski.toml", fmt.Sprintf(`
webhooks.h = { verify = "bearer", secret_ref = "HOOK", kind = "hooked" }
tools.eval = { capability = "sandbox.eval", script = "scripts/s.star" }
tools.get = { capability = "http.fetch", resource = "p", request = { method = "GET", path = "/$how" } }
capabilities.http_clients = ["p"]
resources.http.p = { base_url = %[1]q, %[3]s }
resources.mcp.m = { base_url = %[2]q, %[3]s, tools.t = { read_only = true } }
resources.mcp.silent = { base_url = "%[1]s/hang", %[3]s }`,
		newProvider(t, byPath(map[string]answerFunc{"hang": hang, "drip": drip})).URL, newProvider(t, mcpServer("tools/call", drip)).URL, loopbackOnly))
	s := a.ready(a.startCapped(1024, 30, "serve", "--listen", "127.0.0.1:0"))
	calling := func(tool, input string) func() string {
		body := `{"input":` + input + "}"
		return s.stalling(s.head("POST /v1/tools/"+tool+"/invoke-transient", len(body))+body, false)
	}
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
	} {
		waits.Go(func() {
			began := time.Now()
			if got := c.wait(); time.Since(began) < c.limit || !strings.Contains(got, c.says) {
				t.Errorf("%s, with a limit of %v, ended after %v: %.500q", c.name, c.limit, time.Since(began), got)
			}
		})
	}
	waits.Wait()
	s.call(http.StatusOK, http.MethodGet, "/healthz", "")
}

func (s *server) head(request string, length int) string {
	return fmt.Sprintf("%s HTTP/1.1\r\nHost: %s\r\nAuthorization: Bearer %s\r\nConnection: close\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n",
		request, strings.TrimPrefix(s.url, "http://"), s.token, length)
}
