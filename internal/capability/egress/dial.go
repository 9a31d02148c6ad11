package egress

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"net/netip"
	"os"
	"time"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/effect"
)

// patience is how long one address may stay silent while others are left to try.
const patience = 3 * time.Second

// connect opens a connection. No byte of a request has been sent if it fails.
func (c *Client) connect(parent context.Context, o Origin, deadline time.Time) (*conn, *Failure) {
	ctx, cancel := context.WithDeadline(parent, deadline)
	defer cancel()
	conn, failed := c.open(ctx, o, deadline)
	switch {
	case failed == nil || failed.Outcome != effect.NotTaken:
	case parent.Err() != nil:
		failed.Code = CodeInterrupted
	case !time.Now().Before(deadline):
		failed.Code = CodeTimeout
	}
	return conn, failed
}

func (c *Client) open(ctx context.Context, o Origin, deadline time.Time) (*conn, *Failure) {
	addrs, failed := c.resolve(ctx, o.Host)
	if failed != nil {
		return nil, failed
	}
	raw, to, err := c.dial(ctx, addrs, o.Port, deadline)
	if err != nil {
		return nil, failure(effect.NotTaken, CodeConnect, "cannot connect to %s: %v", o, err)
	}
	conn := newConn(o, to, raw)
	if o.TLS {
		if failed := c.secure(ctx, conn); failed != nil {
			conn.close()
			return nil, failed
		}
	}
	return conn, nil
}

// resolve returns the host's addresses that the policy passes. These are dialled as addresses, so
// a later, different answer changes nothing.
func (c *Client) resolve(ctx context.Context, host string) ([]netip.Addr, *Failure) {
	literal, err := netip.ParseAddr(host)
	answers := []netip.Addr{literal}
	if err != nil {
		if answers, err = c.config.Resolver(ctx, host); err == nil && len(answers) == 0 {
			err = errors.New("it has no address")
		}
		if err != nil {
			return nil, failure(effect.NotTaken, CodeDNS, "cannot look up %s: %v", host, err)
		}
	}
	var passed []netip.Addr
	for _, addr := range answers {
		if addr = addr.Unmap(); c.config.Policy.reaches(addr) {
			passed = append(passed, addr)
		}
	}
	if len(passed) == 0 {
		return nil, failure(effect.Refused, CodeDenied,
			"%s is at %s, which is not a public address; set private_network on the resource to reach it", host, answers[0].Unmap())
	}
	return passed, nil
}

// dial tries the addresses in turn, and returns the first error if none answers.
func (c *Client) dial(ctx context.Context, addrs []netip.Addr, port uint16, deadline time.Time) (net.Conn, netip.AddrPort, error) {
	var first error
	for i, addr := range addrs {
		wait := time.Until(deadline)
		if left := len(addrs) - i; left > 1 {
			wait = min(wait/time.Duration(left), patience)
		}
		to := netip.AddrPortFrom(addr, port)
		turn, cancel := context.WithTimeout(ctx, wait)
		raw, err := c.config.Dial(turn, to)
		cancel()
		if err == nil {
			return raw, to, nil
		}
		if first == nil {
			first = err
		}
	}
	return nil, netip.AddrPort{}, first
}

func (c *Client) secure(ctx context.Context, conn *conn) *Failure {
	if failed := c.Ready(); failed != nil {
		return failed
	}
	config := c.tls.Load().Clone()
	config.ServerName = conn.origin.Host
	stream := tls.Client(conn.socket, config)
	if err := stream.HandshakeContext(ctx); err != nil {
		return failure(effect.NotTaken, CodeTLS, "cannot secure the connection to %s: %v", conn.origin, err)
	}
	conn.stream = stream
	return nil
}

// Ready reports a CA file that cannot be used. The file is read until it can be, and then no more.
func (c *Client) Ready() *Failure {
	if c.tls.Load() != nil {
		return nil
	}
	config := &tls.Config{NextProtos: []string{"http/1.1"}, ClientSessionCache: tls.NewLRUClientSessionCache(0)}
	if c.config.CAFile != "" {
		var err error
		if config.RootCAs, err = readAuthorities(c.config.CAFile); err != nil {
			return failure(effect.NotTaken, CodeCAFile, "cannot use the ca_file %s: %v", c.config.CAFile, err)
		}
	}
	c.tls.CompareAndSwap(nil, config)
	return nil
}

func readAuthorities(path string) (*x509.CertPool, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	pem, err := io.ReadAll(io.LimitReader(diag.Text(file), 16<<20))
	if err != nil {
		return nil, err
	}
	authorities := x509.NewCertPool()
	if !authorities.AppendCertsFromPEM(pem) {
		return nil, errors.New("it holds no PEM certificate")
	}
	return authorities, nil
}
