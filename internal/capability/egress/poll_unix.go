//go:build unix

package egress

import (
	"io"
	"net"
	"os"
	"syscall"
)

// poller returns a read that never waits. Go keeps its sockets in non-blocking mode.
func poller(c net.Conn) func([]byte) (int, error) {
	tcp, ok := c.(*net.TCPConn)
	if !ok {
		return pollByDeadline(c)
	}
	raw, err := tcp.SyscallConn()
	if err != nil {
		return pollByDeadline(c)
	}
	// These are shared between calls so that a poll allocates nothing.
	var buf []byte
	var n int
	read := func(fd uintptr) { n, err = syscall.Read(int(fd), buf) }
	return func(p []byte) (int, error) {
		buf = p
		if closed := raw.Control(read); closed != nil {
			return 0, closed
		}
		switch {
		case err == syscall.EAGAIN: //nolint:errorlint // a system call returns a bare Errno
			return 0, os.ErrDeadlineExceeded
		case err != nil:
			return 0, err
		case n == 0:
			return 0, io.EOF
		}
		return n, nil
	}
}
