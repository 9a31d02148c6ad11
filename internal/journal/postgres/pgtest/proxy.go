package pgtest

import (
	"math"
	"net"
	"net/url"
	"path/filepath"
	"sync"
	"testing"
)

// Proxy is a loopback path to a database, which can go silent as a broken network does.
type Proxy struct {
	// URL reaches the database through the proxy.
	URL string

	mu      sync.Mutex
	changed *sync.Cond
	// left is how many more bytes may pass. spent, if set, is closed when that reaches 0.
	left  int
	spent chan struct{}
}

// NewProxy returns a proxy to a database that URL made. It lasts as long as the test.
func NewProxy(t testing.TB, databaseURL string) *Proxy {
	t.Helper()
	socket := filepath.Join(server(t).folder, ".s.PGSQL."+port)
	u, err := url.Parse(databaseURL)
	must(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	u.Host, u.RawQuery = listener.Addr().String(), "sslmode=disable"

	p := &Proxy{URL: u.String(), left: math.MaxInt}
	p.changed = sync.NewCond(&p.mu)
	t.Cleanup(func() {
		_ = listener.Close()
		p.Resume()
	})
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			far, err := net.Dial("unix", socket)
			if err != nil {
				_ = near.Close()
				continue
			}
			go p.carry(near, far)
			go p.carry(far, near)
		}
	}()
	return p
}

// Silence holds back every byte in both directions, and closes nothing.
func (p *Proxy) Silence() { p.allow(0, nil) }

// SilenceAfter is Silence once so many more bytes have passed. The channel is closed then.
func (p *Proxy) SilenceAfter(bytes int) <-chan struct{} {
	spent := make(chan struct{})
	p.allow(bytes, spent)
	return spent
}

// Resume delivers what was held back, and all that follows.
func (p *Proxy) Resume() { p.allow(math.MaxInt, nil) }

func (p *Proxy) allow(bytes int, spent chan struct{}) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.left, p.spent = bytes, spent
	p.changed.Broadcast()
}

// take waits until the proxy is not silent, and returns how many of n bytes may pass.
func (p *Proxy) take(n int) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	for p.left == 0 {
		p.changed.Wait()
	}
	n = min(n, p.left)
	if p.left -= n; p.left == 0 && p.spent != nil {
		close(p.spent)
	}
	return n
}

func (p *Proxy) carry(from, to net.Conn) {
	defer to.Close()
	buf := make([]byte, 32<<10)
	for {
		n, err := from.Read(buf)
		for rest := buf[:n]; len(rest) > 0; rest = rest[n:] {
			if n, err = to.Write(rest[:p.take(len(rest))]); err != nil {
				return
			}
		}
		if err != nil {
			p.take(0) // the other end must not hear of it during a silence
			return
		}
	}
}
