package tarski_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tarski/tarski"
)

func TestAToolsClientReachesOnlyItsRegisteredHosts(t *testing.T) {
	var requests, strays atomic.Int64
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { strays.Add(1) }))
	defer other.Close()
	own := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch requests.Add(1); r.URL.Path {
		case "/drop":
			panic(http.ErrAbortHandler)
		case "/moved":
			http.Redirect(w, r, other.URL, http.StatusFound)
		default:
			_, _ = io.WriteString(w, r.RemoteAddr)
		}
	}))
	defer own.Close()
	get := func(ctx context.Context, url string) (string, error) {
		request, _ := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
		response, err := tarski.HTTPClient(ctx).Do(request)
		if err != nil {
			return tarski.ErrorCode(err), nil
		}
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		return response.Status + " " + string(body), err
	}
	var rt *tarski.Runtime
	hosts := []string{own.URL}
	granted, bare := tarski.NewTool("granted", get, tarski.Declaration{Egress: hosts}), tarski.NewTool("bare", get, tarski.Declaration{})
	secure := tarski.NewTool("secure", get, tarski.Declaration{Egress: []string{strings.TrimPrefix(own.URL, "http://")}})
	lender := tarski.NewTool("lender", func(ctx context.Context, url string) (string, error) { return bare.InvokeTransient(ctx, rt, url) }, tarski.Declaration{Egress: hosts})
	rt = memory(t, granted, bare, secure, lender).Runtime
	hosts[0] = other.URL // too late

	first, err := granted.InvokeTransient(t.Context(), rt, own.URL)
	if must(t, err); !strings.HasPrefix(first, "200 OK 127.0.0.1:") {
		t.Fatal(first)
	}
	for _, c := range []struct {
		tool      *tarski.Tool[string, string]
		url, want string
	}{
		{granted, own.URL, first}, // on the same connection
		{granted, own.URL + "/moved", "302 Found"},
		{granted, own.URL + "/drop", "http.connection.lost"},
		{granted, other.URL, "http.egress.denied"},
		{secure, own.URL, "http.egress.denied"},
		{bare, own.URL, "http.egress.denied"},
		{lender, own.URL, "http.egress.denied"},
	} {
		if got, err := c.tool.InvokeTransient(t.Context(), rt, c.url); !strings.HasPrefix(got, c.want) {
			t.Errorf("%s gave %q, %v, want %s", c.url, got, err, c.want)
		}
	}
	if requests.Load() != 4 || strays.Load() != 0 {
		t.Errorf("%d requests, and %d strays", requests.Load(), strays.Load())
	}
	for _, entry := range []string{"", "*", "ftp://example.com", "https://example.com/v1", "user@example.com"} {
		bad := tarski.NewTool("bad", get, tarski.Declaration{Egress: []string{entry}})
		if _, err := tarski.Open(t.Context(), tarski.Config{Store: tarski.InMemory, Register: []tarski.Definition{bad}}); tarski.ErrorCode(err) != "tool.egress.invalid" {
			t.Errorf("%q: %v", entry, err)
		}
	}
}

func TestAToolsClientSendsHeadersThatDifferOnlyInCaseInOneOrder(t *testing.T) {
	echo := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, strings.Join(r.Header.Values("X-Tag"), " "))
	}))
	defer echo.Close()
	send := tarski.NewTool("send", func(ctx context.Context, header http.Header) (string, error) {
		request, _ := http.NewRequestWithContext(ctx, http.MethodGet, echo.URL, nil)
		request.Header = header
		response, err := tarski.HTTPClient(ctx).Do(request)
		if err != nil {
			return "", err
		}
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		return string(body), err
	}, tarski.Declaration{Egress: []string{echo.URL}})
	rt := memory(t, send).Runtime
	header := http.Header{"x-tag": {"last"}, "X-Tag": {"second", "and"}, "x-TAG": {"third"}, "X-TAG": {"first"}}
	for range 50 { // a walk of the map may be right by chance
		if got, err := send.InvokeTransient(t.Context(), rt, header); got != "first second and third last" {
			t.Fatalf("the server got %q, %v", got, err)
		}
	}
}
