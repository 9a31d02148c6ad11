package httpfetch_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/pelletier/go-toml/v2"
	"github.com/tidwall/gjson"

	"github.com/tarski/tarski/internal/capability/httpfetch"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/value"
)

const (
	get   = `request = { method = "GET", path = "/" }`
	post  = `request = { method = "POST", path = "/", json = { v = "$v" } }`
	keyed = `request = { method = "POST", path = "/", json = { v = "$v" }, idempotency_key = "${effect.id}" }`

	example = `base_url = "https://api.example.com"`
)

var columns = []value.Column{{Name: "v", Type: value.TypeText}, {Name: "n", Type: value.TypeInt}}

func args(v string) effect.Args {
	return effect.Args{Effect: "e1", Tenant: "acme", Row: value.Row{value.Text(v), value.Int(9007199254740993)}}
}

func decode[T any](t testing.TB, text string) (config T) {
	t.Helper()
	if err := toml.NewDecoder(strings.NewReader(text)).DisallowUnknownFields().Decode(&config); err != nil {
		t.Fatalf("%v in %s", err, text)
	}
	return config
}

func load(t testing.TB, resource, binding string, columns []value.Column) (*httpfetch.Resource, effect.Binder, diag.List) {
	t.Helper()
	r, problems := httpfetch.NewResource("api", decode[httpfetch.ResourceConfig](t, resource))
	binder, more := r.Bind(decode[httpfetch.BindingConfig](t, binding), columns)
	return r, binder, append(problems, more...)
}

// app is one resource and one binding.
type app struct {
	t testing.TB
	effect.Binder
	*httpfetch.Tool
}

func newApp(t testing.TB, resource, binding string, env httpfetch.Env) *app {
	t.Helper()
	r, binder, problems := load(t, resource, binding, columns)
	if len(problems) > 0 {
		t.Fatal(problems)
	}
	tool := httpfetch.New(map[string]*httpfetch.Resource{"api": r}, env)
	t.Cleanup(tool.Close)
	return &app{t, binder, tool}
}

func (a *app) freeze(v string) effect.Request {
	req, err := a.Freeze(args(v))
	if err != nil {
		a.t.Fatal(err)
	}
	return req
}

func (a *app) attempt(ctx context.Context, req effect.Request) effect.Result {
	return a.Attempt(ctx, effect.Call{Effect: "e1", Attempt: 1, Tenant: "acme", Request: req})
}

func (a *app) send(v string) effect.Result {
	return a.attempt(a.t.Context(), a.freeze(v))
}

func expect(t testing.TB, got effect.Result, outcome effect.Outcome, code string) {
	t.Helper()
	if got.Outcome != outcome || got.Code != code {
		t.Fatalf("got %s %q (%s), want %s %q", got.Outcome, got.Code, got.Detail, outcome, code)
	}
	if got.Receipt != nil && !gjson.ValidBytes(got.Receipt) {
		t.Fatalf("the receipt is not JSON: %s", got.Receipt)
	}
}

func field(r effect.Result, path string) string { return gjson.GetBytes(r.Receipt, path).String() }

func local(url string) string {
	return fmt.Sprintf("base_url = %q\ntls = \"allow_http\"\nprivate_network = true\n", url)
}

// provider is a loopback server that counts what it receives.
type provider struct {
	*httptest.Server
	requests, conns atomic.Int64
}

func newProvider(t testing.TB, handle http.HandlerFunc) *provider {
	p := &provider{}
	p.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		p.requests.Add(1)
		handle(w, r)
	}))
	p.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			p.conns.Add(1)
		}
	}
	t.Cleanup(p.Close)
	return p
}

func serve(t testing.TB, handle http.HandlerFunc) *provider {
	p := newProvider(t, handle)
	p.Start()
	return p
}

func ok(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, `{"id":"r1"}`) }

// serveRaw runs handle on each connection, then closes it. It returns the server's URL.
func serveRaw(t *testing.T, handle func(c net.Conn, in *bufio.Reader)) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	var running sync.WaitGroup
	running.Go(func() {
		for {
			c, err := listener.Accept()
			if err != nil {
				return
			}
			running.Go(func() {
				defer c.Close()
				defer context.AfterFunc(t.Context(), func() { c.Close() })()
				handle(c, bufio.NewReader(c))
			})
		}
	})
	t.Cleanup(func() {
		listener.Close()
		running.Wait()
	})
	return "http://" + listener.Addr().String()
}

// answer reads one whole request and writes a reply, and reports whether both worked.
func answer(c net.Conn, in *bufio.Reader, reply string) bool {
	req, err := http.ReadRequest(in)
	if err == nil {
		_, err = io.Copy(io.Discard, req.Body)
	}
	if err == nil {
		_, err = io.WriteString(c, reply)
	}
	return err == nil
}

// answerAll answers until the client closes the connection.
func answerAll(c net.Conn, in *bufio.Reader, reply string) {
	for open := true; open; {
		open = answer(c, in, reply)
	}
}

const emptyOK = "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n"
