//go:build unix

package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// peersFolder has the scripts that drive clients which others wrote, and their lock file.
const peersFolder = "testdata/mcp"

// needPeers requires Node.js, the packages and the other programs named.
func needPeers(t *testing.T, programs ...string) {
	t.Helper()
	t.Parallel()
	_, err := os.Stat(filepath.Join(peersFolder, "node_modules"))
	for _, program := range append(programs, "node") {
		if _, missing := exec.LookPath(program); missing != nil {
			err = missing
		}
	}
	if err != nil && os.Getenv("CI") == "true" {
		t.Fatal(err)
	} else if err != nil {
		t.Skipf("%v: install it, and run npm ci --ignore-scripts in e2e/%s", err, peersFolder)
	}
}

func script(t *testing.T, env []string, args ...string) *process {
	t.Helper()
	return startProcess(t, peersFolder, append(env, "PATH="+os.Getenv("PATH"), "HOME="+t.TempDir()), "", "node", args...)
}

func (s *server) environment() []string {
	return []string{"MCP_URL=" + s.url + "/mcp", "MCP_TOKEN=" + s.token}
}

func TestTheTypeScriptClientSpeaksBothRevisionsOnBothTransports(t *testing.T) {
	needPeers(t)
	p := newProvider(t, accept)
	a := newApp(t, "desk", p)
	a.append(observation("refund.requested", fields{"order": 1, "customer": "c", "cents": 500}))
	script(t, append(a.serve().environment(), "TARSKI="+binary, "APP="+a.dir), "client.js").exits(fine).
		says("http 2025-11-25", "http 2026-07-28", "stdio 2025-11-25", "stdio 2026-07-28")
	same(t, p.paths(), "/pay/7")
}

func TestAViewPagesWithoutATraceAndApprovesOnce(t *testing.T) {
	needPeers(t, "chromium")
	a := newApp(t, "desk", newProvider(t, accept))
	var requests []string
	for i := range 51 * 8 {
		customer := fmt.Sprint("customer ", i)
		if i%8 == 2 {
			customer = `<img src=x onerror="document.title='run'"> "12"`
		}
		requests = append(requests, observation("refund.requested", fields{"order": 9007199254740993 + 2*i, "customer": customer, "cents": 100 + i}))
	}
	a.append(requests...)
	chromium, _ := exec.LookPath("chromium")
	script(t, append(a.serve().environment(), "CHROMIUM="+chromium, "SCREENSHOTS="+os.Getenv("TARSKI_SCREENSHOTS")), "view.js").exits(fine)
	same(t, a.facts("approved", "order cents by"), fmt.Sprint(9007199254740993+2*402, " 502 admin"))
}

// conformance has each scenario that needs nothing but the protocol. The others want tools,
// prompts or resources of the suite's own, or features that this server does not announce.
var conformance = map[string][]string{
	"2025-11-25": {"server-initialize", "ping", "tools-list", "resources-list", "dns-rebinding-protection"},
	"2026-07-28": {"server-stateless", "tools-list", "resources-list", "sep-2164-resource-not-found", "caching", "http-header-validation", "dns-rebinding-protection"},
}

// untestable has the checks that the suite fails unless a server has its diagnostic tools.
var untestable = []string{
	"sep-2575-server-rejects-undeclared-capability", "sep-2575-missing-capability-http-400",
	"sep-2575-http-server-no-independent-requests-on-stream", "sep-2575-server-no-log-without-loglevel",
}

// withToken returns the URL of a proxy that adds the server's token, which the suite cannot send.
func (s *server) withToken() string {
	address, err := url.Parse(s.url)
	must(s.t, err)
	front := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(address)
		r.Out.Host = r.In.Host
		r.Out.Header.Set("Authorization", "Bearer "+s.token)
		if r.Out.Body != nil {
			body, _ := io.ReadAll(r.In.Body) // it would be closed under the transport once the answer starts
			r.Out.Body = io.NopCloser(bytes.NewReader(body))
		}
	}})
	s.t.Cleanup(front.Close)
	return front.URL
}

func TestTheGenericConformanceScenariosPass(t *testing.T) {
	needPeers(t)
	address := newApp(t, "desk", newProvider(t, accept)).serve().withToken() + "/mcp"
	// Not in parallel: they would wait for their turns behind other tests, and outlive the server.
	for revision, scenarios := range conformance {
		for _, scenario := range scenarios {
			t.Run(revision+"/"+scenario, func(t *testing.T) {
				results := t.TempDir()
				p := script(t, nil, "--import", "./glob.js", "node_modules/@modelcontextprotocol/conformance/dist/index.js",
					"server", "--url", address, "--spec-version", revision, "--scenario", scenario, "--output-dir", results)
				p.status()
				if passed := passedChecks(t, results); passed == 0 {
					t.Errorf("no check passed:\n%s", p.output())
				}
			})
		}
	}
}

func passedChecks(t *testing.T, results string) (passed int) {
	files, _ := filepath.Glob(filepath.Join(results, "*", "checks.json"))
	for _, file := range files {
		text, err := os.ReadFile(file)
		must(t, err)
		var checks []struct{ ID, Status, ErrorMessage string }
		must(t, json.Unmarshal(text, &checks))
		for _, c := range checks {
			excused := slices.Contains(untestable, c.ID) && strings.HasPrefix(c.ErrorMessage, "Not testable")
			if c.Status == "SUCCESS" {
				passed++
			} else if c.Status != "INFO" && c.Status != "SKIPPED" && !excused {
				t.Errorf("%s: %s: %s", c.ID, c.Status, c.ErrorMessage)
			}
		}
	}
	return passed
}
