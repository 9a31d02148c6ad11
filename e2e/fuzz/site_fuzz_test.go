// Package fuzz has the fuzz targets that need only exported names. They share a package because
// linking an instrumented binary is slow. scripts/fuzz runs them; go test runs only their seeds.
package fuzz

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/tarski/tarski/internal/app"
	"github.com/tarski/tarski/internal/capability/httpfetch"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/journal/memory"
	"github.com/tarski/tarski/internal/node"
	"github.com/tarski/tarski/internal/seal"
	"github.com/tarski/tarski/internal/surface/api"
)

const (
	// No escape ends in the first letter of these, so an answer cannot spell one from a text that lacks it.
	token      = "secret-token-of-the-admin"
	credential = "secret-canary-0123456789"
	hookSecret = "whsec_dGhlIGZpcnN0IHNlY3JldCBvZiBhbGwu"
	ssn        = "secret-078-05-1120"
)

var (
	now      = time.Unix(1_900_000_000, 0)
	shopApp  = sync.OnceValue(func() *app.App { return must(app.Load(must(app.Read("testdata/app")))) })
	anywhere = netip.MustParseAddr("93.184.216.34")
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// coded fails unless an error is one that a user may be shown.
func coded(t *testing.T, err error) {
	t.Helper()
	if code := diag.Code(err); code == "" || code == "internal" {
		t.Fatalf("an error has no code of its own: %v", err)
	}
}

// network opens no socket. Every request gets the bytes that reply gives, and then the end.
func network(reply func(r *http.Request, body string) string) httpfetch.Env {
	return httpfetch.Env{
		Getenv:   func(name string) string { return map[string]string{"KEY": credential, "HOOK": hookSecret}[name] },
		Now:      func() time.Time { return now },
		Resolver: func(context.Context, string) ([]netip.Addr, error) { return []netip.Addr{anywhere}, nil },
		Dial: func(context.Context, netip.AddrPort) (net.Conn, error) {
			if reply == nil {
				return nil, errors.New("no network")
			}
			ours, theirs := net.Pipe()
			go func() {
				defer theirs.Close()
				if r, err := http.ReadRequest(bufio.NewReader(theirs)); err == nil {
					body, _ := io.ReadAll(r.Body)
					_, _ = io.WriteString(theirs, reply(r, string(body)))
				}
			}()
			return ours, nil
		},
	}
}

func response(status int, headers, body string) string {
	return fmt.Sprintf("HTTP/1.1 %d X\r\nConnection: close\r\n%sContent-Length: %d\r\n\r\n%s", status, headers, len(body), body)
}

const asJSON = "Content-Type: application/json\r\n"

// site is a node that executes nothing.
type site struct {
	t       testing.TB
	store   journal.Store
	node    *node.Node
	handler http.Handler
}

func newSite(t testing.TB, env httpfetch.Env) *site { return siteOn(t, memory.New(), env) }

func siteOn(t testing.TB, store journal.Store, env httpfetch.Env) *site {
	s := &site{t: t, store: store}
	s.node = must(node.Open(context.Background(), node.Config{
		App: shopApp(), Store: s.store, HTTP: env, Now: env.Now,
		Logger: slog.New(slog.DiscardHandler), Key: seal.Source{Text: strings.Repeat("ab", 32)},
	}))
	t.Cleanup(func() { s.node.Close() })
	s.handler = api.Handler(s.node, token)
	return s
}

// busySite has queued and held effects in main, and sensitive data in ward.
func busySite(t testing.TB) *site { return newSite(t, network(nil)).fill() }

func (s *site) fill() *site {
	s.ok("POST", "/v1/lineages/main/observations", `{"kind":"asked","payload":{"order":"a","cents":5}} {"kind":"asked","payload":{"order":"b","cents":20000}}`)
	s.ok("POST", "/v1/lineages/ward/observations", `{"kind":"patient","payload":{"id":1,"ssn":"`+ssn+`"}}`)
	return s
}

// do gives up on a request that waits, as a stream or a journaled call does.
func (s *site) do(method, path, query string, header http.Header, body string, patience time.Duration) *httptest.ResponseRecorder {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	w, r := httptest.NewRecorder(), httptest.NewRequestWithContext(ctx, method, "/", strings.NewReader(body))
	r.URL.Path, r.URL.RawQuery = path, query
	r.Header.Set("Authorization", "Bearer "+token)
	maps.Copy(r.Header, header)
	if s.handler.ServeHTTP(w, r); ctx.Err() != nil && w.Code >= http.StatusBadRequest {
		return httptest.NewRecorder() // a caller that has left hears no error
	}
	return w
}

func (s *site) ok(method, path, body string) string {
	s.t.Helper()
	path, query, _ := strings.Cut(path, "?")
	w := s.do(method, path, query, nil, body, time.Minute)
	if w.Code != http.StatusOK {
		s.t.Fatalf("%s %s: %d %s", method, path, w.Code, w.Body)
	}
	return w.Body.String()
}

// stored tells apart any two states of the lineages.
func (s *site) stored() string {
	return fmt.Sprint(must(s.store.Lineages(context.Background(), journal.Query{})))
}

// refused reports whether an answer is a refusal, and fails unless that has a code and stored nothing.
func (s *site) refused(w *httptest.ResponseRecorder, before string) bool {
	s.t.Helper()
	if w.Code < http.StatusBadRequest {
		return false
	}
	if code := gjson.Get(w.Body.String(), "code").Str; code == "" || code == "internal" || w.Code == http.StatusInternalServerError {
		s.t.Fatalf("not a refusal with a code: %d %s", w.Code, w.Body)
	}
	if after := s.stored(); after != before {
		s.t.Fatalf("%s was refused, and the store went from %s to %s", w.Body, before, after)
	}
	return true
}

// hides fails if an answer has a secret that the input did not.
func hides(t *testing.T, answer, input string) {
	t.Helper()
	for _, secret := range []string{ssn, token, credential, hookSecret} {
		if strings.Contains(answer, secret) && !strings.Contains(input, secret) {
			t.Fatalf("%s is shown in %s", secret, answer)
		}
	}
}
