package client

import (
	"io"
	"net/http"
	"sync/atomic"
)

// withholdBody has the body wait until the server asks for it. A server that is shutting down may
// drop a connection that it has accepted, and a change whose body never left was not made.
func withholdBody(request *http.Request) (withheld func() bool) {
	if request.Body == nil || request.Body == http.NoBody {
		return func() bool { return false }
	}
	body := &watchedBody{ReadCloser: request.Body}
	request.Body, request.GetBody = body, nil
	request.Header.Set("Expect", "100-continue")
	return func() bool { return body.state.CompareAndSwap(unread, withdrawn) }
}

const (
	unread = iota
	begun
	withdrawn
)

type watchedBody struct {
	io.ReadCloser
	state atomic.Int32
}

func (b *watchedBody) Read(p []byte) (int, error) {
	if b.state.CompareAndSwap(unread, begun); b.state.Load() == withdrawn {
		return 0, io.ErrClosedPipe
	}
	return b.ReadCloser.Read(p)
}
