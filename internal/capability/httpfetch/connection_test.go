package httpfetch_test

import (
	"bufio"
	"context"
	"encoding/pem"
	"io"
	"log"
	"net"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tarski/tarski/internal/capability/httpfetch"
	"github.com/tarski/tarski/internal/effect"
)

// start runs p, in the clear or as a TLS server that offers HTTP/2, and returns a resource for it.
func start(t *testing.T, p *provider, secure bool) (string, httpfetch.Env) {
	if !secure {
		p.Start()
		return local(p.URL), httpfetch.Env{}
	}
	p.EnableHTTP2 = true
	p.Config.ErrorLog = log.New(io.Discard, "", 0)
	p.StartTLS()
	dir := t.TempDir()
	write(t, filepath.Join(dir, "ca.pem"), "\ufeff"+string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: p.Certificate().Raw})))
	return local(p.URL) + `ca_file = "ca.pem"`, httpfetch.Env{Dir: dir}
}

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func inClearAndTLS(t *testing.T, test func(t *testing.T, secure bool)) {
	t.Run("clear", func(t *testing.T) { test(t, false) })
	t.Run("tls", func(t *testing.T) { test(t, true) })
}

func TestARequestDroppedOnAWarmConnectionIsNotResent(t *testing.T) {
	for name, binding := range map[string]string{
		"get": get, "post": post, "keyed post": keyed,
		"bodyless keyed post": `request = { method = "POST", path = "/", idempotency_key = "$v" }`,
	} {
		t.Run(name, func(t *testing.T) {
			inClearAndTLS(t, func(t *testing.T, secure bool) {
				var mu sync.Mutex
				warm := map[string]bool{}
				p := newProvider(t, func(_ http.ResponseWriter, r *http.Request) {
					_, _ = io.Copy(io.Discard, r.Body)
					mu.Lock()
					defer mu.Unlock()
					if warm[r.RemoteAddr] {
						panic(http.ErrAbortHandler)
					}
					warm[r.RemoteAddr] = true
				})
				resource, env := start(t, p, secure)
				a := newApp(t, resource, binding, env)
				// A stalled machine may let a connection grow too old to be reused.
				for attempts := int64(1); attempts < 20; attempts++ {
					got := a.send("x")
					if p.requests.Load() != attempts {
						t.Fatalf("%d attempts made %d requests", attempts, p.requests.Load())
					}
					if got.Outcome != effect.Done {
						expect(t, got, effect.Unknown, "http.connection.lost")
						return
					}
				}
				t.Fatal("no connection was reused")
			})
		})
	}
}

func TestConnectionsAreReused(t *testing.T) {
	inClearAndTLS(t, func(t *testing.T, secure bool) {
		p := newProvider(t, ok)
		resource, env := start(t, p, secure)
		a := newApp(t, resource, post, env)
		req := a.freeze("x")
		var callers sync.WaitGroup
		for range 8 {
			callers.Go(func() {
				for range 50 {
					if got := a.attempt(t.Context(), req); field(got, "response.body") != `{"id":"r1"}` {
						t.Errorf("got %+v", got)
					}
				}
			})
		}
		callers.Wait()
		if p.requests.Load() != 400 || p.conns.Load() > 24 {
			t.Errorf("%d requests on %d connections", p.requests.Load(), p.conns.Load())
		}
	})
}

func TestIdleConnectionsThatTheProviderClosedAreNotUsed(t *testing.T) {
	inClearAndTLS(t, func(t *testing.T, secure bool) {
		p := newProvider(t, ok)
		idle := make(chan net.Conn, 1)
		p.Config.ConnState = func(c net.Conn, state http.ConnState) {
			if state == http.StateIdle {
				idle <- c
			}
		}
		resource, env := start(t, p, secure)
		a := newApp(t, resource, post, env)
		for i := range int64(12) {
			expect(t, a.send("x"), effect.Done, "")
			if c := <-idle; i%3 == 2 {
				c.Close()
			}
		}
		if p.requests.Load() != 12 {
			t.Errorf("12 attempts made %d requests", p.requests.Load())
		}
	})
}

func TestAProviderThatSilentlyClosesAfterEachAnswerParksNothing(t *testing.T) {
	url := serveRaw(t, func(c net.Conn, in *bufio.Reader) {
		answer(c, in, emptyOK)
		// The close lags as it would on a network: a request sent at once gets here first, and is lost.
		_ = c.SetReadDeadline(time.Now().Add(time.Millisecond))
		_, _ = in.Peek(1)
	})
	a := newApp(t, local(url), post, httpfetch.Env{})
	for range 200 {
		expect(t, a.send("x"), effect.Done, "")
	}
}

func TestAConnectionIsDroppedWhenItsAnswerRulesOutAnother(t *testing.T) {
	for name, reply := range map[string]string{
		"close":           "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 0\r\n\r\n",
		"http/1.0":        "HTTP/1.0 200 OK\r\nContent-Length: 0\r\n\r\n",
		"keep-alive hint": "HTTP/1.1 200 OK\r\nKeep-Alive: max=5, Timeout=0\r\nContent-Length: 0\r\n\r\n",
		"second answer":   emptyOK + "HTTP/1.1 400 Bad Request\r\nContent-Length: 0\r\n\r\n",
	} {
		t.Run(name, func(t *testing.T) {
			var conns atomic.Int64
			url := serveRaw(t, func(c net.Conn, in *bufio.Reader) {
				conns.Add(1)
				answerAll(c, in, reply)
			})
			a := newApp(t, local(url), post, httpfetch.Env{})
			for range 3 {
				expect(t, a.send("x"), effect.Done, "")
			}
			if conns.Load() != 3 {
				t.Errorf("3 requests went over %d connections", conns.Load())
			}
		})
	}
}

func TestAnAnswerMayComeBeforeTheBodyIsTaken(t *testing.T) {
	large := strings.Repeat("x", 9<<20)
	t.Run("a refusal ends the upload", func(t *testing.T) {
		url := serveRaw(t, func(c net.Conn, in *bufio.Reader) {
			_, _ = http.ReadRequest(in)
			_, _ = io.WriteString(c, "HTTP/1.1 413 Too Large\r\nContent-Length: 0\r\n\r\n")
			<-t.Context().Done()
		})
		expect(t, newApp(t, local(url), post, httpfetch.Env{}).send(large), effect.Refused, "http.status.413")
	})
	t.Run("an acceptance does not", func(t *testing.T) {
		taken := make(chan error, 1)
		url := serveRaw(t, func(c net.Conn, in *bufio.Reader) {
			req, err := http.ReadRequest(in)
			if err == nil {
				_, _ = io.WriteString(c, emptyOK)
				_, err = io.Copy(io.Discard, req.Body)
			}
			taken <- err
		})
		expect(t, newApp(t, local(url), post, httpfetch.Env{}).send(large), effect.Done, "")
		if err := <-taken; err != nil {
			t.Error(err)
		}
	})
}

func TestAFailureBeforeTheFirstByteIsNotTaken(t *testing.T) {
	p := newProvider(t, ok)
	resource, env := start(t, p, true)
	dial := func(dial func(context.Context, netip.AddrPort) (net.Conn, error)) httpfetch.Env {
		return httpfetch.Env{Dial: dial}
	}
	silent := dial(func(ctx context.Context, _ netip.AddrPort) (net.Conn, error) {
		<-ctx.Done()
		return nil, ctx.Err()
	})
	refusing := dial(func(context.Context, netip.AddrPort) (net.Conn, error) { return nil, os.ErrPermission })
	unwritable := dial(func(_ context.Context, to netip.AddrPort) (net.Conn, error) {
		c, err := net.DialTCP("tcp", nil, net.TCPAddrFromAddrPort(to))
		if err != nil {
			return nil, err
		}
		return c, c.CloseWrite()
	})

	expect(t, newApp(t, local(p.URL), post, httpfetch.Env{}).send("x"), effect.NotTaken, "http.tls.failed")
	expect(t, newApp(t, local(p.URL), post, refusing).send("x"), effect.NotTaken, "http.connect.failed")
	expect(t, newApp(t, local(p.URL)+`timeout = "10ms"`, post, silent).send("x"), effect.NotTaken, "http.timeout")
	expect(t, newApp(t, local(serve(t, ok).URL), post, unwritable).send("x"), effect.NotTaken, "http.connection.lost")

	noAuthority := newApp(t, resource, post, httpfetch.Env{Dir: t.TempDir()})
	expect(t, noAuthority.send("x"), effect.NotTaken, "http.ca_file.invalid")
	if gate := noAuthority.Gate("api", "acme"); gate.Code != "http.ca_file.invalid" {
		t.Errorf("gate: %+v", gate)
	}

	a := newApp(t, resource, post, env)
	expect(t, a.send("x"), effect.Done, "")
	stopped, stop := context.WithCancel(t.Context())
	stop()
	expect(t, a.attempt(stopped, a.freeze("x")), effect.NotTaken, "http.interrupted")
	if p.requests.Load() != 1 {
		t.Errorf("the provider got %d requests, want only the one that was done", p.requests.Load())
	}
}

func TestStoppingAnAttemptAfterSendingIsUnknown(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	p := serve(t, func(http.ResponseWriter, *http.Request) {
		stop()
		<-t.Context().Done()
	})
	a := newApp(t, local(p.URL), post, httpfetch.Env{})
	expect(t, a.attempt(ctx, a.freeze("x")), effect.Unknown, "http.interrupted")
}
