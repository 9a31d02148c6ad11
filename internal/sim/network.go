package sim

import (
	"context"
	"net"
	"net/netip"
	"os"
	"time"
)

// listener is a process's port for the other nodes.
type listener struct {
	owner    *process
	address  net.Addr
	arrivals chan net.Conn
	life     context.Context
	end      context.CancelFunc
}

// Listen implements cluster.Network.
func (p *process) Listen(context.Context, string, string) (net.Listener, error) {
	port := netip.AddrPortFrom(loopback, uint16(len(p.listeners)+1))
	l := &listener{owner: p, address: net.TCPAddrFromAddrPort(port), arrivals: make(chan net.Conn)}
	l.life, l.end = context.WithCancel(p.life)
	p.listeners[port.String()] = l
	return l, nil
}

var loopback = netip.AddrFrom4([4]byte{127, 0, 0, 1})

func (l *listener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.arrivals:
		return conn, nil
	case <-l.life.Done():
		return nil, net.ErrClosed
	}
}

func (l *listener) Close() error {
	l.end()
	return nil
}

func (l *listener) Addr() net.Addr { return l.address }

// DialContext implements cluster.Network.
func (p *process) DialContext(_ context.Context, _, address string) (net.Conn, error) {
	l := p.listeners[address]
	if p.wake(); p.dead() || l.life.Err() != nil {
		return nil, errRefused
	}
	near, far := net.Pipe()
	select {
	case l.arrivals <- l.owner.hold(far):
		return p.hold(near), nil
	case <-l.life.Done():
		return nil, errRefused
	}
}

// link is one end of a connection between nodes. It freezes and dies with its process.
type link struct {
	net.Conn
	owner *process
}

func (p *process) hold(end net.Conn) net.Conn {
	context.AfterFunc(p.life, func() { _ = end.Close() }) // a pipe always closes
	return link{end, p}
}

func (l link) Read(into []byte) (int, error) {
	n, err := l.Conn.Read(into)
	l.owner.wake()
	return n, err
}

func (l link) Write(data []byte) (int, error) {
	if time.Sleep(l.owner.upTo(time.Millisecond)); !l.owner.step() {
		return 0, os.ErrClosed
	}
	return l.Conn.Write(data)
}
