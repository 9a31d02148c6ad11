//go:build !unix

package egress

import "net"

func poller(c net.Conn) func([]byte) (int, error) { return pollByDeadline(c) }
