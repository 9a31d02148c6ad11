// Package client owns the caller's side of the HTTP API, over a socket or to a handler in this
// process. It knows the forms that all routes share, and nothing of any one route.
package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/surface/api"
)

const (
	codeUnreachable = "server.unreachable"
	codeInterrupted = "server.interrupted"
	maxMoves        = 10
	// movePause gives a server that is leaving the time to withdraw its address.
	movePause = 10 * time.Millisecond
)

// Target is where requests go.
type Target struct {
	URL, Token string
	// Handler, if set, is called in this process, and URL is not used.
	Handler http.Handler
	// MayLeave says that another target takes over if this one shuts down.
	MayLeave bool
}

// Client makes one request at a time. Every error that the server gives comes back as an
// *api.Problem, which wraps a *diag.Error.
type Client struct {
	// Find is called before the first request, and again if the target has left.
	Find func(context.Context) (Target, error)
	// Met, if set, is given the digest of a server's app, at its first answer over a socket.
	Met func(digest string)
	// User is recorded with operators' actions.
	User string
	// Reveal asks for classified values.
	Reveal bool
	// Key, unless empty, is sent as the idempotency key.
	Key string

	target *Target
	met    bool
	socket *http.Transport
}

// Path joins segments into an escaped path under /v1.
func Path(segments ...string) string {
	var path strings.Builder
	path.WriteString("/v1")
	for _, segment := range segments {
		if segment = url.PathEscape(segment); segment == "." || segment == ".." {
			segment = strings.ReplaceAll(segment, ".", "%2E")
		}
		path.WriteString("/" + segment)
	}
	return path.String()
}

// Query is a request's parameters. Those that are empty are left out.
type Query map[string]string

func (q Query) encode() string {
	values := url.Values{}
	for name, value := range q {
		if value != "" {
			values.Set(name, value)
		}
	}
	if len(values) == 0 {
		return ""
	}
	return "?" + values.Encode()
}

// Get decodes the answer into out.
func (c *Client) Get(ctx context.Context, path string, query Query, out any) error {
	return c.Call(ctx, http.MethodGet, path, query, nil, out)
}

// Post sends in as JSON, and decodes the answer into out.
func (c *Client) Post(ctx context.Context, path string, query Query, in, out any) error {
	body, err := api.Marshal(in)
	if err != nil {
		return err
	}
	return c.Call(ctx, http.MethodPost, path, query, body, out)
}

// Call sends a body as it is, and decodes the answer into out.
func (c *Client) Call(ctx context.Context, method, path string, query Query, body []byte, out any) error {
	answer, err := c.Open(ctx, method, path, query, body)
	if err != nil {
		return err
	}
	return decode(answer, out)
}

// PostFrom sends JSON that need not be in memory, and decodes the answer into out.
func (c *Client) PostFrom(ctx context.Context, path string, body *io.SectionReader, out any) error {
	answer, err := c.open(ctx, http.MethodPost, path, func() io.Reader { return io.NewSectionReader(body.Outer()) })
	if err != nil {
		return err
	}
	return decode(answer, out)
}

// Upload posts a stream of bytes, and decodes the answer into out.
func (c *Client) Upload(ctx context.Context, path string, query Query, body io.Reader, out any) error {
	answer, err := c.follow(ctx, []string{codeUnreachable}, func() (io.ReadCloser, error) {
		return c.send(ctx, http.MethodPost, path+query.encode(), "application/octet-stream", io.NopCloser(body))
	})
	if err != nil {
		return err
	}
	return decode(answer, out)
}

func decode(answer io.ReadCloser, out any) error {
	defer answer.Close()
	if err := json.NewDecoder(answer).Decode(out); err != nil {
		return cutShort(err)
	}
	return nil
}

// Open sends a body as it is, and returns the answer as a stream, which the caller must close.
func (c *Client) Open(ctx context.Context, method, path string, query Query, body []byte) (io.ReadCloser, error) {
	return c.open(ctx, method, path+query.encode(), func() io.Reader { return bytes.NewReader(body) })
}

func (c *Client) open(ctx context.Context, method, path string, body func() io.Reader) (io.ReadCloser, error) {
	// A change is sent again only if the server that left is known not to have made it.
	gone := []string{codeUnreachable, "runtime.closed"}
	if method == http.MethodGet {
		gone = append(gone, codeInterrupted)
	}
	return c.follow(ctx, gone, func() (io.ReadCloser, error) {
		return c.send(ctx, method, path, "application/json", body())
	})
}

// follow sends to the target, and to its successor if the error's code is one that says it has gone.
func (c *Client) follow(ctx context.Context, gone []string, send func() (io.ReadCloser, error)) (io.ReadCloser, error) {
	for moves := 0; ; moves++ {
		if c.target == nil {
			target, err := c.Find(ctx)
			if err != nil {
				return nil, err
			}
			c.target, c.met = &target, false
		}
		answer, err := send()
		if !slices.Contains(gone, diag.Code(err)) || !c.target.MayLeave || moves == maxMoves {
			return answer, err
		}
		c.target = nil
		time.Sleep(time.Duration(moves) * movePause)
	}
}

func (c *Client) send(ctx context.Context, method, path, contentType string, body io.Reader) (io.ReadCloser, error) {
	header := http.Header{}
	if method != http.MethodGet {
		header.Set("Content-Type", contentType)
	}
	response, err := c.roundTrip(ctx, method, path, header, body)
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		return nil, c.problem(response)
	}
	return response.Body, nil
}

func (c *Client) roundTrip(ctx context.Context, method, path string, header http.Header, body io.Reader) (*http.Response, error) {
	base, transport := c.transport()
	request, err := http.NewRequestWithContext(ctx, method, base+path, body)
	if err != nil {
		return nil, err
	}
	if section, is := body.(*io.SectionReader); is {
		request.ContentLength = section.Size()
	}
	request.Header = header.Clone()
	request.Header.Set("Authorization", "Bearer "+c.target.Token)
	request.Header.Set(api.UserHeader, url.PathEscape(c.User))
	if c.Reveal {
		request.Header.Set(api.RevealHeader, "true")
	}
	if c.Key != "" {
		request.Header.Set(api.KeyHeader, c.Key)
	}
	withheld := withholdBody(request)
	// A bare transport follows no redirect, so the token goes nowhere else.
	response, err := transport.RoundTrip(request)
	if err != nil {
		return nil, failure(ctx, base, err, withheld())
	}
	if digest := response.Header.Get(api.AppHeader); digest != "" && !c.met && c.Met != nil && c.target.Handler == nil {
		c.met = true
		c.Met(digest)
	}
	return response, nil
}

func (c *Client) problem(response *http.Response) error {
	defer response.Body.Close()
	var problem api.Problem
	if json.NewDecoder(io.LimitReader(response.Body, 1<<20)).Decode(&problem) != nil || problem.Code == "" {
		base, _ := c.transport()
		return diag.New("server.unexpected", "%s answered with status %d, and not as Tarski does", base, response.StatusCode).WithClass(diag.Failed)
	}
	return &problem
}

func (c *Client) transport() (base string, transport http.RoundTripper) {
	if c.target.Handler != nil {
		return "http://tarski", inProcess{c.target.Handler}
	}
	if c.socket == nil {
		// With no Proxy, the environment names none. With a connection for each request, a server
		// that has left refuses the dial, which proves that nothing was sent.
		c.socket = &http.Transport{
			DialContext:           (&net.Dialer{Timeout: 10 * time.Second}).DialContext,
			TLSHandshakeTimeout:   10 * time.Second,
			ExpectContinueTimeout: time.Second,
			DisableKeepAlives:     true,
		}
	}
	return c.target.URL, c.socket
}

func failure(ctx context.Context, base string, err error, withheld bool) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "dial" {
		return diag.New(codeUnreachable, "no server answers at %s: %w", base, op.Err).WithClass(diag.Unavailable)
	}
	if withheld {
		return diag.New(codeUnreachable, "the server at %s did not take the request: %w", base, err).WithClass(diag.Unavailable)
	}
	return cutShort(err)
}

func cutShort(err error) error {
	return diag.New(codeInterrupted, "the server's answer is missing or cut short: %w", err).WithClass(diag.Unavailable).
		WithHint("a change may have been made all the same: look before you repeat it")
}

// Forget has the next request find its target afresh.
func (c *Client) Forget() { c.target = nil }
