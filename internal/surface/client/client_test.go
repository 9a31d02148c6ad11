package client_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/surface/client"
)

// counted is a server that counts its requests.
func counted(t *testing.T, handler http.HandlerFunc) (url string, requests *atomic.Int32) {
	requests = new(atomic.Int32)
	s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		handler(w, r)
	}))
	t.Cleanup(s.Close)
	return s.URL, requests
}

func answering(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

// finding returns a client that finds each URL in turn.
func finding(urls ...string) *client.Client {
	return &client.Client{Find: func(context.Context) (client.Target, error) {
		url := urls[0]
		urls = urls[1:]
		return client.Target{URL: url, Token: "secret", MayLeave: true}, nil
	}}
}

func TestARedirectIsNotFollowed(t *testing.T) {
	other, requests := counted(t, answering(200, "{}"))
	first, _ := counted(t, http.RedirectHandler(other, http.StatusTemporaryRedirect).ServeHTTP)
	err := finding(first).Get(t.Context(), "/v1/effects", nil, new(struct{}))
	if diag.Code(err) != "server.unexpected" || requests.Load() != 0 {
		t.Errorf("%v, and %d requests elsewhere", err, requests.Load())
	}
}

func TestAChangeGoesToTheSuccessorOnlyIfItWasNotMade(t *testing.T) {
	closing, _ := counted(t, answering(503, `{"status":503,"code":"runtime.closed"}`))
	deaf, _ := counted(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	dying, _ := counted(t, func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.ReadAll(r.Body)
		panic(http.ErrAbortHandler)
	})
	for _, c := range []struct {
		first, method, code string
		resent              int32
	}{{closing, "POST", "", 1}, {deaf, "POST", "", 1}, {dying, "GET", "", 1}, {dying, "POST", "server.interrupted", 0}, {"", "POST", "", 1}} {
		successor, requests := counted(t, answering(200, "{}"))
		if c.first == "" {
			gone := httptest.NewServer(nil)
			gone.Close()
			c.first = gone.URL
		}
		err := finding(c.first, successor).Call(t.Context(), c.method, "/v1/x", nil, []byte("{}"), new(struct{}))
		if diag.Code(err) != c.code || requests.Load() != c.resent {
			t.Errorf("%+v: %v, and %d requests to the successor", c, err, requests.Load())
		}
	}
}

func TestAListThatStopsShortIsAnError(t *testing.T) {
	const start = "{\"rows\":[\n{\"n\":1},\n"
	for rest, want := range map[string]string{
		"{\"n\":2}\n]}\n": `{"n":1}{"n":2}`,
		"{\"n\":":         `{"n":1}server.interrupted`,
		"{\"n\":2}\n],\"problem\":{\"status\":500,\"code\":\"store.corrupt\"}}\n": `{"n":1}{"n":2}store.corrupt`,
	} {
		c := client.Client{Find: func(context.Context) (client.Target, error) {
			return client.Target{Handler: answering(200, start+rest)}, nil
		}}
		list, err := c.List(t.Context(), "/v1/x", nil, new(struct{}))
		if err != nil {
			t.Fatal(err)
		}
		var items strings.Builder
		err = list.Each(func(item []byte) error {
			items.Write(item)
			return nil
		})
		if list.Close(); items.String()+diag.Code(err) != want {
			t.Errorf("%q: %s, %v", rest, &items, err)
		}
	}
}

func TestANameStaysOneSegment(t *testing.T) {
	if got := client.Path("effects", "..", "a/b?c#d"); got != "/v1/effects/%2E%2E/a%2Fb%3Fc%23d" {
		t.Error(got)
	}
}
