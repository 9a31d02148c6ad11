package client

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"strings"
)

// Relay posts a message of another protocol, and returns that protocol's answer, whatever its
// status. The caller must close it.
func (c *Client) Relay(ctx context.Context, path string, query Query, header http.Header, message []byte) (response *http.Response, err error) {
	_, err = c.follow(ctx, []string{codeUnreachable}, func() (io.ReadCloser, error) {
		if response, err = c.roundTrip(ctx, http.MethodPost, path+query.encode(), header, bytes.NewReader(message)); err != nil { //nolint:bodyclose // the caller closes it
			return nil, err
		}
		if kind := response.Header.Get("Content-Type"); kind != "application/json" && !strings.HasPrefix(kind, "text/event-stream") {
			return nil, c.problem(response)
		}
		return response.Body, nil
	})
	return response, err
}
