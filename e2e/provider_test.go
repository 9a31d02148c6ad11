//go:build unix

package e2e

import (
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"
)

// request is one that reached a provider.
type request struct {
	*http.Request
	body string
	// warm is true if its connection had carried another.
	warm bool
}

// provider is a loopback server that keeps every request.
type provider struct {
	*httptest.Server
	t *testing.T

	mu       sync.Mutex
	requests []request
	arrived  chan struct{}
}

type answerFunc func(http.ResponseWriter, request)

func newProvider(t *testing.T, answer answerFunc) *provider {
	p := unstartedProvider(t, answer)
	p.Start()
	return p
}

func unstartedProvider(t *testing.T, answer answerFunc) *provider {
	type usedKey struct{}
	p := &provider{t: t, arrived: make(chan struct{}, 1)}
	p.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // one that is cut short counts too
		used := r.Context().Value(usedKey{}).(*bool)
		p.mu.Lock()
		got := request{r, string(body), *used}
		p.requests, *used = append(p.requests, got), true
		p.mu.Unlock()
		select {
		case p.arrived <- struct{}{}:
		default:
		}
		answer(w, got)
	}))
	p.Config.ConnContext = func(ctx context.Context, _ net.Conn) context.Context {
		return context.WithValue(ctx, usedKey{}, new(bool))
	}
	p.Config.ErrorLog = log.New(io.Discard, "", 0)
	t.Cleanup(p.Close)
	return p
}

func (p *provider) received() []request {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.requests)
}

// paths returns the path of each request so far.
func (p *provider) paths() (paths []string) {
	for _, r := range p.received() {
		paths = append(paths, r.URL.Path)
	}
	return paths
}

// await returns once so many requests have arrived.
func (p *provider) await(count int) {
	p.t.Helper()
	for timeout := time.After(patience); len(p.received()) < count; {
		select {
		case <-p.arrived:
		case <-timeout:
			p.t.Fatalf("want %d requests, have %q", count, p.paths())
		}
	}
}

// accept answers with an id made from the path.
func accept(w http.ResponseWriter, r request) { fmt.Fprintf(w, `{"id": %q}`, "id"+r.URL.Path) }

// hang never answers.
func hang(_ http.ResponseWriter, r request) { <-r.Context().Done() }

// drop closes the connection, or in HTTP/2 resets the stream.
func drop(http.ResponseWriter, request) { panic(http.ErrAbortHandler) }

// acceptAfter holds each request until release is closed.
func acceptAfter(release <-chan struct{}) answerFunc {
	return func(w http.ResponseWriter, r request) {
		select {
		case <-release:
			accept(w, r)
		case <-r.Context().Done():
		}
	}
}

func respond(status int, body string) answerFunc {
	return func(w http.ResponseWriter, _ request) {
		if status/100 == 3 {
			w.Header().Set("Location", "/elsewhere")
		}
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

// raw writes bytes in place of a response, and closes the connection.
func raw(text string) answerFunc {
	return func(w http.ResponseWriter, _ request) {
		conn, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			panic(err)
		}
		defer conn.Close()
		fmt.Fprint(conn, text)
	}
}

// byPath answers /NAME as the table says.
func byPath(answers map[string]answerFunc) answerFunc {
	return func(w http.ResponseWriter, r request) { answers[r.URL.Path[1:]](w, r) }
}

// call asks the "calls" app for a request to /NAME. More is in pairs of a field and its value.
func call(method, name string, more ...string) string {
	payload := fields{"name": name, "method": method}
	for pair := range slices.Chunk(more, 2) {
		payload[pair[0]] = pair[1]
	}
	return observation("call", payload)
}

// writes returns so many calls, each a POST of its own, and their paths.
func writes(count int) (calls, paths []string) {
	for i := range count {
		name := fmt.Sprint("order-", i)
		calls, paths = append(calls, call("POST", name)), append(paths, "/"+name)
	}
	return calls, paths
}
