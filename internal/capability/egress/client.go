package egress

import (
	"context"
	"crypto/tls"
	"net"
	"net/netip"
	"sync/atomic"
	"time"

	"github.com/tarski/tarski/internal/effect"
)

// Resolver looks up a name's addresses.
type Resolver func(ctx context.Context, host string) ([]netip.Addr, error)

// Dialer opens a TCP connection to an address that the policy has passed.
type Dialer func(ctx context.Context, to netip.AddrPort) (net.Conn, error)

// Config describes a Client.
type Config struct {
	Policy Policy
	// Timeout bounds a whole exchange, from the lookup to the last byte of the body.
	Timeout time.Duration
	// CAFile, unless empty, is a PEM file of the only authorities to trust.
	CAFile string
	// Resolver and Dial default to the system's.
	Resolver Resolver
	Dial     Dialer
}

// Client makes exchanges under one policy. It is safe for concurrent use.
type Client struct {
	config Config
	pool   pool
	tls    atomic.Pointer[tls.Config]
}

// Audit says where a request went, and why it could.
type Audit struct{ Host, Address, Rule string }

// NewClient returns a client. It opens nothing until it is used.
func NewClient(config Config) *Client {
	if config.Resolver == nil {
		config.Resolver = func(ctx context.Context, host string) ([]netip.Addr, error) {
			return net.DefaultResolver.LookupNetIP(ctx, "ip", host)
		}
	}
	if config.Dial == nil {
		config.Dial = func(ctx context.Context, to netip.AddrPort) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "tcp", to.String())
		}
	}
	return &Client{config: config}
}

// Do sends a request at most once, and returns when the response's head has arrived.
// The caller closes the response.
func (c *Client) Do(ctx context.Context, req *Request) (*Response, *Failure) {
	origin, target, err := req.check()
	if err != nil {
		return nil, refusal(err)
	}
	rule, err := c.config.Policy.Admit(origin)
	if err != nil {
		return nil, refusal(err)
	}
	conn := c.pool.take(origin, req.Repeatable)
	deadline := time.Now().Add(c.config.Timeout)
	if conn == nil {
		var failed *Failure
		if conn, failed = c.connect(ctx, origin, deadline); failed != nil {
			return nil, failed
		}
	}
	if ctx.Err() != nil || req.Overdue != nil && req.Overdue() {
		conn.close()
		return nil, failure(effect.NotTaken, CodeInterrupted, "the attempt was stopped before it was sent")
	}
	resp := &Response{
		Audit:    Audit{Host: origin.Host, Address: conn.address, Rule: rule},
		exchange: exchange{ctx: ctx, client: c, conn: conn},
	}
	head, failed := resp.exchange.start(req, target, deadline) //nolint:bodyclose // that would drain it; Response.Close ends the exchange
	if failed != nil {
		resp.Close()
		return nil, failed
	}
	resp.open(head)
	return resp, nil
}

// Close drops the idle connections. Exchanges under way finish, and drop theirs.
func (c *Client) Close() { c.pool.close() }
