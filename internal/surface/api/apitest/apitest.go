// Package apitest sends a test's requests to a server that the test has started. Only tests import it.
package apitest

import (
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
)

// Reply is a whole answer.
type Reply struct {
	Status int
	Header http.Header
	Body   string
}

// As returns the headers of a request with a token. More are given as names and values in turn.
func As(token string, more ...string) http.Header {
	header := http.Header{"Authorization": {"Bearer " + token}}
	for pair := range slices.Chunk(more, 2) {
		header.Set(pair[0], pair[1])
	}
	return header
}

// Send follows no redirect. If no whole answer comes the test fails but goes on, so any goroutine may call it.
func Send(t testing.TB, method, url string, header http.Header, body string) Reply {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	if err != nil {
		t.Error(err)
		return Reply{}
	}
	request.Header, request.Host = header, header.Get("Host")
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		t.Errorf("%s %s: %v", method, url, err)
		return Reply{}
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err != nil {
		t.Errorf("%s %s: %v", method, url, err)
	}
	return Reply{response.StatusCode, response.Header, string(answer)}
}
