//go:build unix

package e2e

import (
	"crypto/tls"
	"encoding/pem"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"testing"
)

func TestEveryRequestOnADroppedWarmConnectionIsARecordedAttempt(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name, method string
		more         []string
		http2        bool
	}{
		{name: "GET", method: "GET"},
		{name: "POST", method: "POST", more: []string{"body", "x"}},
		{name: "keyed POST", method: "POST", more: []string{"body", "x", "key", "k"}},
		{name: "bodyless keyed POST", method: "POST", more: []string{"key", "k"}},
		{name: "a provider that offers HTTP2", method: "POST", more: []string{"body", "x", "key", "k"}, http2: true},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			p := unstartedProvider(t, func(w http.ResponseWriter, r request) {
				if r.warm {
					drop(w, r)
				}
				accept(w, r)
			})
			var a *app
			if c.http2 {
				p.EnableHTTP2, p.TLS = true, &tls.Config{NextProtos: []string{"h2", "http/1.1"}}
				p.StartTLS()
				a = newApp(t, "calls", p, `ca_file = "ca.pem"`)
				a.write("ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: p.Certificate().Raw})))
			} else {
				p.Start()
				a = newApp(t, "calls", p)
			}
			// The pace leaves each connection idle for long enough to be reused.
			a.editManifest("concurrency = 64", "concurrency = 1\nrate = \"20/s\"")
			a.append(call(c.method, "a", c.more...), call(c.method, "b", c.more...), call(c.method, "c", c.more...), call(c.method, "d", c.more...))
			a.start("run").status()

			var attempts []string
			for _, e := range a.rows("effects", "list") {
				count, err := strconv.Atoi(e.at("attempts"))
				must(t, err)
				attempts = append(attempts, slices.Repeat([]string{"/" + e.at("identity.name")}, count)...)
			}
			same(t, p.paths(), attempts...)
			if c.name == "POST" {
				same(t, p.paths(), "/a", "/b", "/c", "/d")
			}
			// An HTTP/2 client resends after resets that a handler cannot provoke, so the offer must be declined.
			if slices.ContainsFunc(p.received(), func(r request) bool { return r.ProtoMajor != 1 }) {
				t.Error("a request came over HTTP/2")
			}
			if !slices.ContainsFunc(p.received(), func(r request) bool { return r.warm }) {
				t.Error("no connection was reused, so none was dropped")
			}
		})
	}
}

func TestConnectionsClosedWhileIdleParkNothing(t *testing.T) {
	t.Parallel()
	p := newProvider(t, accept)
	a := newApp(t, "calls", p)
	a.serve()
	const calls = 8
	for i := range calls {
		a.append(call("POST", fmt.Sprint(i)))
		a.awaitSucceeded(i + 1)
		if i%2 == 1 {
			p.CloseClientConnections()
		}
	}
	same(t, a.effects("attempts"), slices.Repeat([]string{"1"}, calls)...)
}

func TestAProviderThatClosesAfterEachAnswerWithoutSayingSoParksNothing(t *testing.T) {
	t.Parallel()
	p := newProvider(t, raw("HTTP/1.1 200 OK\r\nContent-Length: 11\r\n\r\n"+`{"id": "x"}`))
	a := newApp(t, "calls", p)
	a.editManifest("concurrency = 64", "concurrency = 4")
	calls, paths := writes(100)
	a.work(fine, calls...)
	same(t, p.paths(), paths...)
}
