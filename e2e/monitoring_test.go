//go:build unix

package e2e

import (
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	otlp "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/tarski/tarski/internal/surface/api/apitest"
)

// collector takes OTLP over HTTP.
type collector struct {
	*httptest.Server
	mu sync.Mutex
	// sent is every request's body, which together are one message.
	sent []byte
}

func newCollector(t *testing.T) *collector {
	c := new(collector)
	c.Server = httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		c.mu.Lock()
		defer c.mu.Unlock()
		if err == nil && r.URL.Path == "/v1/traces" {
			c.sent = append(c.sent, body...)
		}
	}))
	t.Cleanup(c.Close)
	return c
}

func (c *collector) all() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return string(c.sent)
}

// names returns the sorted names of a trace's spans.
func (c *collector) names(t *testing.T, trace string) (names []string) {
	var data otlp.TracesData
	must(t, proto.Unmarshal([]byte(c.all()), &data))
	for _, resource := range data.GetResourceSpans() {
		for _, scope := range resource.GetScopeSpans() {
			for _, span := range scope.GetSpans() {
				if hex.EncodeToString(span.GetTraceId()) == trace {
					names = append(names, strings.Fields(span.GetName())[0])
				}
			}
		}
	}
	slices.Sort(names)
	return names
}

func TestATraceGoesOnFromItsRequestAndIsSentOnStopping(t *testing.T) {
	t.Parallel()
	const trace = "4bf92f3577b34da6a3ce929d0e0e4736"
	p, traces := newProvider(t, accept), newCollector(t)
	a := newApp(t, "calls", p)
	a.env = append(a.env, "OTEL_EXPORTER_OTLP_ENDPOINT="+traces.URL, "OTEL_BSP_SCHEDULE_DELAY=600000")
	s := a.serve()
	apitest.Send(t, "POST", s.url+"/v1/lineages/main/observations", apitest.As(s.token, "Traceparent", "00-"+trace+"-00f067aa0ba902b7-01"), call("POST", "pay"))
	a.awaitSucceeded(1)
	s.signal(syscall.SIGTERM).exits(fine)
	same(t, traces.names(t, trace), "admit", "append", "attempt", "queue", "receipt")
	if header := p.received()[0].Header; header.Get("Traceparent") != "" {
		t.Errorf("tracing changed the request: %v", header)
	}
}

func TestACollectorThatNeverAnswersStopsNoWork(t *testing.T) {
	t.Parallel()
	a := newApp(t, "calls", newProvider(t, accept))
	a.env = append(a.env, "OTEL_EXPORTER_OTLP_ENDPOINT="+newProvider(t, hang).URL, "OTEL_BSP_SCHEDULE_DELAY=1", "OTEL_EXPORTER_OTLP_TIMEOUT=600000")
	a.work(fine, call("POST", "pay")).says("the last traces were not sent")
}

func TestTheLogTellsOfWhatNeedsAnOperatorAndWhatOneDid(t *testing.T) {
	t.Parallel()
	a := newApp(t, "calls", newProvider(t, respond(http.StatusBadGateway, "")))
	a.run(badInput, "serve", "--log-level", "loud").says("debug, info, warn or error")
	a.env = append(a.env, "TARSKI_LOG_FORMAT=json")
	s := a.serve()
	s.call(http.StatusOK, "GET", "/healthz?ready", "")
	a.work(needsOperator, call("POST", "one"), call("POST", "two"))
	attempts := pick(a.rows("reconcile", "inspect"), "attempt_id")
	a.run(fine, "reconcile", "resolve", attempts[0], "--outcome", "failed", "--reason", "not on the statement")
	s.signal(syscall.SIGTERM).exits(fine)
	var lines []string
	for line := range strings.Lines(s.output()) {
		if strings.Contains(line, `"attempt"`) {
			lines = append(lines, pick(decodeLines(t, line), "attempt level lineage state")...)
		}
	}
	want := []string{attempts[0] + " INFO main failed", attempts[0] + " WARN main reconcile_required", attempts[1] + " WARN main reconcile_required"}
	same(t, lines, want...)
	s.says(`"action":"resolve"`, `"reason":"not on the statement"`)
}

// awaitGauge waits until a gauge adds up to a total over some nodes.
func (f *fleet) awaitGauge(name string, total int, nodes ...*server) {
	f.t.Helper()
	line := regexp.MustCompile(`(?m)^` + name + ` (\d+)$`)
	f.until(fmt.Sprint(name, " at ", total), func() bool {
		sum := 0
		for _, s := range nodes {
			if found := line.FindStringSubmatch(s.call(http.StatusOK, "GET", "/metrics", "")); found != nil {
				n, _ := strconv.Atoi(found[1]) // it is digits
				sum += n
			}
		}
		return sum == total
	})
}
