//go:build linux

package e2e

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

const followerToken = "the-token-of-the-follower"

func serverForReaders(t *testing.T, memory int) *server {
	needLargeLimits(t)
	a := emptyFolder(t)
	a.env = append(a.env, "FOLLOWER="+followerToken)
	a.write("ontology/a.dh", "relation r(n: int)\nrelation wide(s: text)\nrelation intent.keep(content: text)\nrelation kept(s: text)\nrule intent.keep(s) :- kept(s).")
	a.write("tarski.toml", `
mappers = [
  { kind = "each", relation = "r", each = "all", columns = { n = "n" }, payload_limit = "20MiB" },
  { kind = "wide", relation = "wide", columns = { s = "s" } },
  { kind = "keep", relation = "kept", columns = { s = "s" } },
]
tools.rows = { mode = "ambient", query = "r" }
tools.wide = { mode = "ambient", query = "wide" }
capabilities.intents."intent.keep" = { capability = "blob.put" }
principals.follower = { token_ref = "FOLLOWER", allow = ["read"] }`)
	return a.serveCapped(memory, 120)
}

func (s *server) observe(lines string) {
	s.call(http.StatusOK, http.MethodPost, "/v1/lineages/main/observations", lines)
}

func wideRow(i int) string {
	return observation("wide", fields{"s": fmt.Sprint(i, strings.Repeat("x", mib/2))})
}

// open returns an answer whose body is still to come.
func (s *server) open(path, token string) *http.Response {
	r, err := http.NewRequestWithContext(s.t.Context(), http.MethodGet, s.url+path, nil)
	must(s.t, err)
	r.Header.Set("Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(r)
	must(s.t, err)
	s.t.Cleanup(func() { response.Body.Close() })
	return response
}

func awaitLine(t *testing.T, events *bufio.Reader, length int) {
	t.Helper()
	for {
		line, err := events.ReadString('\n')
		if must(t, err); len(line) >= length {
			return
		}
	}
}

func TestEachLimitOnAPageCutsItShort(t *testing.T) {
	s := serverForReaders(t, 1536)
	s.observe(`{"kind":"each","payload":{"all":[` + numbered(`{"n":%d}`, ",", 200_000) + "]}}")
	for i := range 100 {
		s.observe(wideRow(i))
	}
	s.call(http.StatusOK, http.MethodPost, "/v1/work-queues/blobs", `{"paused":true}`)
	s.observe(numbered(`{"kind":"keep","payload":{"s":"%d"}}`, "\n", 120_000))
	const all, mcpRows = "?limit=1000000000", "result.structuredContent.rows"
	factsOverMCP := func(arguments string) string {
		return `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"tarski_facts","arguments":{` + arguments + "}}}"
	}
	for _, c := range []struct {
		path, input, items string
		want               int64
	}{
		{path: "/v1/lineages/main/facts/r", items: "rows", want: 1000},
		{path: "/v1/lineages/main/facts/r" + all, items: "rows", want: 50_000},
		{path: "/v1/lineages/main/facts/wide" + all, items: "rows", want: 32},
		{path: "/v1/effects", items: "effects", want: 1000},
		{path: "/v1/effects" + all, items: "effects", want: 10_000},
		{path: "/v1/waiting", items: "waiting", want: 100},
		{path: "/v1/waiting" + all, items: "waiting", want: 100_000},
		{path: "/mcp", input: factsOverMCP(`"relation":"r"`), items: mcpRows, want: 100},
		{path: "/mcp", input: factsOverMCP(`"relation":"r","limit":1000000000`), items: mcpRows, want: 1000},
		{path: "/mcp", input: factsOverMCP(`"relation":"wide","limit":1000`), items: mcpRows, want: 16},
		{path: "/v1/tools/rows/call", input: `{"input":{}}`, items: "output.rows", want: 100},
		{path: "/v1/tools/rows/call", input: `{"input":{"limit":1000}}`, items: "output.rows", want: 1000},
		{path: "/v1/tools/wide/call", input: `{"input":{"limit":1000}}`, items: "output.rows", want: 16},
	} {
		method := http.MethodGet
		if c.input != "" {
			method = http.MethodPost
		}
		if got := gjson.Get(s.call(http.StatusOK, method, c.path, c.input), c.items+".#").Int(); got != c.want {
			t.Errorf("%s %s gave %d items, want %d", c.path, c.input, got, c.want)
		}
	}
}

//nolint:bodyclose // open does
func TestEachLimitOnSubscribersRefusesTheNext(t *testing.T) {
	s := serverForReaders(t, 512)
	var following []*bufio.Reader
	for _, c := range []struct {
		path, token, refusal string
		room                 int
	}{
		{"events", followerToken, "events.subscribers.too_many", 256},
		{"events", s.token, "events.subscribers.too_many", 1024 - 256},
		{"a2ui", s.token, "a2ui.client.too_many", 16},
	} {
		for i := range 2 * c.room {
			response := s.open("/v1/lineages/main/"+c.path, c.token)
			if (response.StatusCode == http.StatusOK) != (i < c.room) {
				t.Fatalf("%s, with room for %d: number %d got %s", c.path, c.room, i+1, response.Status)
			}
			if i >= c.room {
				if answer, _ := io.ReadAll(response.Body); !strings.Contains(string(answer), c.refusal) {
					t.Fatalf("%s: %s", c.path, answer)
				}
			} else if c.path == "events" {
				following = append(following, bufio.NewReader(response.Body))
			}
		}
	}
	s.observe(padded("other")(mib - kib)) // a copy for each would be twice the cap
	for _, events := range following {
		awaitLine(t, events, mib/2)
	}
}

//nolint:bodyclose // open does
func TestEachLimitOnABacklogDropsOnlyTheSubscriberThatLags(t *testing.T) {
	s := serverForReaders(t, 384)
	const path = "/v1/lineages/main/events"
	lagging, keen := s.open(path, s.token), bufio.NewReader(s.open(path, s.token).Body)
	for range 1000 { // more than the cap
		s.observe(padded("other")(mib / 2))
		awaitLine(t, keen, mib/2)
	}
	if rest, _ := io.ReadAll(lagging.Body); !strings.Contains(string(rest), "events.slow") {
		t.Errorf("the subscriber that did not read was sent %d bytes, and not dropped", len(rest))
	}
}
