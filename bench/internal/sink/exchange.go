package sink

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
)

// Exchange posts a body, or without one makes a GET, and returns the whole answer. Its status must be 200.
func Exchange(ctx context.Context, client *http.Client, url string, header http.Header, body []byte) ([]byte, error) {
	method := http.MethodPost
	if body == nil {
		method = http.MethodGet
	}
	request, err := http.NewRequestWithContext(ctx, method, url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header = header
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s %s: %s: %.500s", method, url, response.Status, answer)
	}
	return answer, err
}

// Bearer returns a header with a token.
func Bearer(token string) http.Header { return http.Header{"Authorization": {"Bearer " + token}} }
