package client

import (
	"io"
	"net/http"
)

// inProcess calls a handler with no socket, and streams its answer.
type inProcess struct {
	handler http.Handler
}

func (t inProcess) RoundTrip(request *http.Request) (*http.Response, error) {
	body, pipe := io.Pipe()
	w := &pipedResponse{PipeWriter: pipe, header: http.Header{}, begun: make(chan struct{})}
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer pipe.Close()
		t.handler.ServeHTTP(w, request)
		w.WriteHeader(http.StatusOK)
	}()
	<-w.begun
	return &http.Response{StatusCode: w.status, Header: w.header, Body: pipedBody{body, done}}, nil
}

type pipedResponse struct {
	*io.PipeWriter
	header http.Header
	status int
	begun  chan struct{}
}

func (w *pipedResponse) Header() http.Header { return w.header }

func (w *pipedResponse) WriteHeader(status int) {
	if w.status == 0 {
		w.status = status
		close(w.begun)
	}
}

func (w *pipedResponse) Write(p []byte) (int, error) {
	w.WriteHeader(http.StatusOK)
	return w.PipeWriter.Write(p)
}

type pipedBody struct {
	*io.PipeReader
	done <-chan struct{}
}

// Close waits for the handler, so that the store can be closed next.
func (b pipedBody) Close() error {
	err := b.PipeReader.Close()
	<-b.done
	return err
}
