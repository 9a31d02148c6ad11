package egress

import (
	"context"
	"errors"
	"io"
	"math"
	"net/http"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/tarski/tarski/internal/effect"
)

const (
	// maxHead bounds a response's status line and headers, with those of any 1xx before it.
	maxHead = 256 << 10
	// inline is the largest body that is written before reading starts. It fits any socket's buffer.
	inline = 8 << 10
)

// exchange is one request and its response on a connection. It reads the body as it was sent.
type exchange struct {
	ctx    context.Context
	client *Client
	conn   *conn
	// unwatch stops the context from closing the connection, and reports whether it was in time.
	unwatch func() bool
	// sending yields the end of a write that runs beside the reading.
	sending chan error

	body     io.Reader
	accepted bool
	reusable bool
	complete bool
	failed   *Failure
}

var headRequest = &http.Request{Method: http.MethodHead}

// start sends the request and reads the head of the final response.
func (e *exchange) start(req *Request, target string, deadline time.Time) (*http.Response, *Failure) {
	c := e.conn
	c.socket.wrote.Store(false)
	c.budget, c.readErr = maxHead, nil
	if err := c.socket.SetDeadline(deadline); err != nil {
		return nil, e.fail(err)
	}
	if e.ctx.Done() != nil {
		e.unwatch = context.AfterFunc(e.ctx, c.close)
	}
	sendErr := e.send(req, target)
	if sendErr != nil && !c.socket.wrote.Load() {
		return nil, e.fail(sendErr)
	}

	// After a failed write there may still be an answer to read, such as a 413.
	var asked *http.Request
	if req.Method == http.MethodHead {
		asked = headRequest
	}
	for {
		head, err := http.ReadResponse(c.in, asked)
		if err != nil || head.StatusCode < 100 || head.StatusCode == http.StatusSwitchingProtocols {
			return nil, e.fail(c.readErr)
		}
		if head.StatusCode >= 200 {
			c.budget, c.maxIdle = math.MaxInt64, keepAlive(head.Header)
			e.body, e.complete = head.Body, head.Body == http.NoBody
			e.accepted = head.StatusCode < 300
			e.reusable = sendErr == nil && !head.Close && head.StatusCode != http.StatusRequestTimeout
			return head, nil
		}
	}
}

// send writes a small request in one piece. A large body goes out beside the reading, since a
// server may answer before it has taken all of it, and then stop taking it.
func (e *exchange) send(req *Request, target string) error {
	c, body := e.conn, req.Body
	c.out = req.appendHead(c.out[:0], c.origin, target)
	if len(body) <= inline {
		c.out, body = append(c.out, body...), ""
	}
	if _, err := c.stream.Write(c.out); err != nil || body == "" {
		return err
	}
	e.sending = make(chan error, 1)
	go func(body string, done chan<- error) {
		_, err := io.WriteString(c.stream, body)
		done <- err
	}(body, e.sending)
	return nil
}

// keepAlive returns half the idle time that the server says it allows.
func keepAlive(header http.Header) time.Duration {
	for param := range strings.SplitSeq(header.Get("Keep-Alive"), ",") {
		if digits, ok := strings.CutPrefix(strings.ToLower(strings.TrimSpace(param)), "timeout="); ok {
			if seconds, err := strconv.ParseUint(digits, 10, 16); err == nil {
				return time.Duration(seconds) * time.Second / 2
			}
		}
	}
	return idleSafe
}

func (e *exchange) Read(p []byte) (int, error) {
	n, err := e.body.Read(p)
	if err == io.EOF {
		e.complete = true
	} else if err != nil {
		return n, e.fail(e.conn.readErr)
	}
	return n, err
}

// fail records why the exchange ended. The cause is the connection's error, or nil if the bytes
// that arrived were at fault.
func (e *exchange) fail(cause error) *Failure {
	outcome, origin := effect.NotTaken, e.conn.origin
	if e.conn.socket.wrote.Load() {
		outcome = effect.Unknown
	}
	switch {
	case e.ctx.Err() != nil:
		e.failed = failure(outcome, CodeInterrupted, "the attempt was stopped before %s had answered in full", origin)
	case cause == nil:
		e.failed = failure(outcome, CodeMalformed, "the answer from %s is not well-formed HTTP/1.1", origin)
	case errors.Is(cause, errBudget):
		e.failed = failure(outcome, CodeMalformed, "the headers from %s are over %d KiB", origin, maxHead>>10)
	case errors.Is(cause, os.ErrDeadlineExceeded):
		e.failed = failure(outcome, CodeTimeout, "%s did not answer in full within %s", origin, e.client.config.Timeout)
	default:
		e.failed = failure(outcome, CodeLost, "the connection ended before %s had answered in full: %v", origin, cause)
	}
	return e.failed
}

// finish returns the connection to the pool if both messages ended cleanly, and otherwise closes it.
func (e *exchange) finish() {
	c := e.conn
	if c == nil {
		return
	}
	reusable := e.reusable && e.complete && e.failed == nil && c.readErr == nil && c.in.Buffered() == 0
	if e.sending != nil {
		// A server that accepted early may still be reading, and must get the whole body.
		if !e.accepted || !e.complete {
			c.close()
			reusable = false
		}
		reusable = <-e.sending == nil && reusable
	}
	if e.unwatch != nil && !e.unwatch() {
		reusable = false
	}
	if e.conn = nil; reusable {
		e.client.pool.put(c)
	} else {
		c.close()
	}
}
