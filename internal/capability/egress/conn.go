package egress

import (
	"bufio"
	"errors"
	"io"
	"net"
	"net/netip"
	"os"
	"sync/atomic"
	"time"
)

// socket is the TCP connection, beneath any TLS.
type socket struct {
	net.Conn
	// wrote is set once a byte has left. It is what tells not_taken from unknown.
	wrote atomic.Bool
	// polling makes Read go through poll, which times out at once if nothing is waiting.
	polling bool
	poll    func([]byte) (int, error)
}

func (s *socket) Read(p []byte) (int, error) {
	if s.polling {
		return s.poll(p)
	}
	return s.Conn.Read(p)
}

func (s *socket) Write(p []byte) (int, error) {
	n, err := s.Conn.Write(p)
	if n > 0 {
		s.wrote.Store(true)
	}
	return n, err
}

// pollByDeadline serves where a socket cannot be read without waiting.
func pollByDeadline(c net.Conn) func([]byte) (int, error) {
	return func(p []byte) (int, error) {
		if err := c.SetReadDeadline(time.Now().Add(time.Millisecond)); err != nil {
			return 0, err
		}
		return c.Read(p)
	}
}

// conn is a connection that one exchange at a time owns. No goroutine reads it while it is idle.
type conn struct {
	origin  Origin
	address string
	socket  *socket
	stream  io.ReadWriter
	in      *bufio.Reader
	out     []byte

	// budget is how much more may be read, and readErr why reading stopped, which parsers hide.
	budget  int64
	readErr error

	served    int
	idleSince time.Time
	// maxIdle is how long the server's last answer allows the connection to stay idle.
	maxIdle time.Duration
}

var errBudget = errors.New("read past the limit")

func newConn(o Origin, to netip.AddrPort, raw net.Conn) *conn {
	s := &socket{Conn: raw, poll: poller(raw)}
	c := &conn{origin: o, address: to.String(), socket: s, stream: s}
	c.in = bufio.NewReader(c)
	return c
}

func (c *conn) Read(p []byte) (n int, err error) {
	if c.budget > 0 {
		n, err = c.stream.Read(p)
	} else {
		err = errBudget
	}
	c.budget -= int64(n)
	c.readErr = err
	return n, err
}

// quiet reports whether the server has neither closed the connection nor sent anything unasked.
// It reads through TLS, which takes in session tickets and turns close_notify into the end of the stream.
func (c *conn) quiet() bool {
	c.socket.polling = true
	_, err := c.in.Peek(1)
	c.socket.polling = false
	return errors.Is(err, os.ErrDeadlineExceeded)
}

// quietUntil is quiet, watching the connection until a time.
func (c *conn) quietUntil(t time.Time) bool {
	if c.socket.SetReadDeadline(t) != nil {
		return false
	}
	_, err := c.in.Peek(1)
	return errors.Is(err, os.ErrDeadlineExceeded) && c.quiet()
}

// close may be called from any goroutine. It sends no close_notify, which could block, and which
// a request does not need since it states its length.
func (c *conn) close() { _ = c.socket.Close() }
