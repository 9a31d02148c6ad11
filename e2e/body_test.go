//go:build unix

package e2e

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"net/http"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/tarski/tarski/internal/journal/postgres/pgtest"
)

func zipped(text string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	fmt.Fprint(w, text)
	w.Close()
	return b.String()
}

func respondZipped(body string) answerFunc {
	return func(w http.ResponseWriter, _ request) {
		w.Header().Set("Content-Encoding", "gzip")
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, body)
	}
}

// receipts returns the payload of each effect.result in the log.
func (a *app) receipts() (payloads []fields) {
	a.t.Helper()
	for _, record := range a.rows("log") {
		if record.at("kind") == "effect.result" {
			payloads = append(payloads, record["payload"].(map[string]any))
		}
	}
	return payloads
}

func TestCompressionDoesNotChangeAReceipt(t *testing.T) {
	t.Parallel()
	const body = `{"id": "x"}`
	packed := respondZipped(zipped(body))
	a := newApp(t, "calls", newProvider(t, byPath(map[string]answerFunc{
		"plain": respond(http.StatusOK, body), "default": packed, "asked": packed, "declined": packed,
	})))
	a.work(fine, call("GET", "plain"), call("GET", "default"),
		call("GET", "asked", "headers", `{"accept-encoding": "gzip"}`), call("GET", "declined", "headers", `{"accept-encoding": "identity"}`))
	want := "200 11 " + body
	same(t, pick(a.receipts(), "response.status response.headers.content-length response.body response.headers.content-encoding"), want, want, want, want)
	same(t, a.facts("answered", "id"), "x", "x", "x", "x")
}

func TestABodyThatCannotBeTakenIsATypedErrorAndNoReceipt(t *testing.T) {
	t.Parallel()
	const mib = 1 << 20
	padded := func(size int) string { return `{"id": "x"}` + strings.Repeat(" ", size-len(`{"id": "x"}`)) }
	whole := zipped(padded(1000))
	a := newApp(t, "calls", newProvider(t, byPath(map[string]answerFunc{
		"at-the-cap":   respondZipped(zipped(padded(10 * mib))),
		"over-the-cap": respondZipped(zipped(padded(10*mib + 1))),
		"bomb":         respondZipped(strings.Repeat(zipped(padded(mib)), 4096)),
		"bomb-write":   respondZipped(strings.Repeat(zipped(padded(mib)), 4096)),
		"cut-gzip":     respondZipped(whole[:len(whole)-6]),
		"bad-gzip":     respondZipped(whole[:len(whole)-8] + "checksum"),
		"cut-length":   raw("HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n" + `{"id": "x"}`),
		"cut-chunks":   raw("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\nb\r\n" + `{"id": "x"}` + "\r\n"),
		"flood": func(w http.ResponseWriter, _ request) {
			for block, err := make([]byte, mib), error(nil); err == nil; {
				_, err = w.Write(block)
			}
		},
	})))
	run := a.work(needsOperator, call("GET", "at-the-cap"), call("GET", "over-the-cap"), call("GET", "bomb"), call("POST", "bomb-write"),
		call("GET", "bad-gzip"), call("POST", "cut-gzip"), call("POST", "cut-length"), call("POST", "cut-chunks"), call("GET", "flood"))
	same(t, a.effects("identity.name state code"),
		"at-the-cap succeeded",
		"over-the-cap failed http.response.too_large",
		"bomb failed http.response.too_large",
		"bomb-write reconcile_required http.response.too_large",
		"flood failed http.response.too_large",
		"bad-gzip failed http.response.undecodable",
		"cut-gzip reconcile_required http.connection.lost",
		"cut-length reconcile_required http.connection.lost",
		"cut-chunks reconcile_required http.connection.lost")
	same(t, pick(a.receipts(), "identity.name"), "at-the-cap")
	// Only Linux counts in KiB. Either bomb is 4 GiB.
	if peak := run.cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss >> 10; runtime.GOOS == "linux" && peak > 1024 {
		t.Errorf("the run took %d MiB", peak)
	}
}

func TestAnEndlessSlowBodyTimesOut(t *testing.T) {
	t.Parallel()
	a := newApp(t, "calls", newProvider(t, func(w http.ResponseWriter, r request) {
		for drip := time.Tick(20 * time.Millisecond); r.Context().Err() == nil; <-drip {
			fmt.Fprint(w, " ")
			http.NewResponseController(w).Flush()
		}
	}), `timeout = "500ms"`)
	a.work(needsOperator, call("POST", "slow"))
	same(t, a.effects("state code"), "reconcile_required http.timeout")
	same(t, pick(a.receipts(), "identity.name"))
}

func TestBytesThatAreNotCleanTextSurviveTheStoreAndBlockNothing(t *testing.T) {
	t.Parallel()
	t.Run("SQLite", func(t *testing.T) { relayOddBytes(t, "store.db") })
	t.Run("PostgreSQL", func(t *testing.T) { relayOddBytes(t, pgtest.URL(t)) })
}

func relayOddBytes(t *testing.T, store string) {
	bodies := map[string]string{
		"nul": "a\x00b", "latin-1": "caf\xe9", "surrogate": "a\xed\xa0\x80b", "escaped": `{"a": "\ud800\u0000"}`, "clean": "café",
	}
	answers := map[string]answerFunc{"garbled": raw("HTTP/1.1 \x00\xe9\xed\xa0\x80\x1b[2J\r\n\r\n")}
	observations := []string{
		observation("fetch", fields{"name": "garbled"}),
		`{"kind": "content", "payload": {"name": "appended", "body": "a\u0000\ud800b"}}`,
	}
	want := []string{fmt.Sprintf("appended %q", "a\x00\xed\xa0\x80b")}
	for name, body := range bodies {
		for name, status := range map[string]int{name: http.StatusOK, name + "-error": http.StatusBadRequest} {
			answers[name] = respond(status, body)
			observations = append(observations, observation("fetch", fields{"name": name}))
			want = append(want, fmt.Sprintf("%s %q", name, body))
		}
	}
	p := newProvider(t, func(w http.ResponseWriter, r request) {
		if r.Method == http.MethodGet {
			byPath(answers)(w, r)
		}
	})
	a := newApp(t, "relay", p)
	a.env = append(a.env, "TARSKI_STORE="+store)
	a.work(fine, observations...)
	a.work(fine, observation("copy", fields{}))

	var copies []string
	for _, r := range p.received() {
		if name, isCopy := strings.CutPrefix(r.URL.Path, "/copy/"); isCopy {
			copies = append(copies, fmt.Sprintf("%s %q", name, r.body))
		}
	}
	same(t, copies, want...)
	for _, args := range [][]string{{"log"}, {"facts", "content"}, {"effects", "list"}} {
		a.rows(args...)
		a.run(fine, args...)
	}
	a.run(fine, "effects", "list", "--json").says("http.response.malformed")
	a.printedOnlyText()
}

// printedOnlyText requires that no command so far wrote anything that could steer a terminal.
func (a *app) printedOnlyText() {
	a.t.Helper()
	for _, p := range a.ran {
		if text := p.output(); !utf8.ValidString(text) || strings.ContainsAny(text, "\x00\x1b\r") {
			a.t.Errorf("%v wrote raw bytes: %q", p.cmd.Args[1:], text)
		}
	}
}
