package pgtest

import (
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
	silent  bool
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

	p := &Proxy{URL: u.String()}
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
func (p *Proxy) Silence() { p.set(true) }

// Resume delivers what was held back, and all that follows.
func (p *Proxy) Resume() { p.set(false) }

func (p *Proxy) set(silent bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.silent = silent
	p.changed.Broadcast()
}

func (p *Proxy) carry(from, to net.Conn) {
	defer to.Close()
	buf := make([]byte, 32<<10)
	for {
		n, err := from.Read(buf)
		p.mu.Lock()
		for p.silent {
			p.changed.Wait()
		}
		p.mu.Unlock()
		if err != nil {
			return
		}
		if _, err := to.Write(buf[:n]); err != nil {
			return
		}
	}
}
