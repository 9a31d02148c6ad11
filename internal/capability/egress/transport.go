package egress

import (
	"cmp"
	"io"
	"maps"
	"net/http"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/tarski/tarski/internal/diag"
)

// maxSent bounds the body of a request through a Transport, which holds all of it before sending.
const maxSent = 64 << 20

// Transport is an http.RoundTripper for a Go tool. The zero value reaches nothing.
type Transport struct {
	// clients has one for each entry, so that what an entry opens is open for its host alone.
	clients []*Client
}

// NewTransport returns a transport that reaches the entries, each with config but for its policy.
func NewTransport(entries []string, config Config) (*Transport, error) {
	t := &Transport{}
	for _, entry := range entries {
		var ok bool
		if config.Policy, ok = entryPolicy(entry); !ok {
			return nil, diag.New("tool.egress.invalid", "%.100q is not a host such as api.example.com, *.example.com or http://127.0.0.1:8080", entry).
				WithHint("an entry has no path, user or password")
		}
		t.clients = append(t.clients, NewClient(config))
	}
	return t, nil
}

// entryPolicy opens plain HTTP, or an address that is not public, only if the entry spells it out.
func entryPolicy(entry string) (Policy, bool) {
	host, plain := strings.CutPrefix(strings.ToLower(entry), "http://")
	if !plain {
		host = strings.TrimPrefix(host, "https://")
	}
	rule, ok := ParseHostRule(strings.TrimSuffix(host, "/"))
	p := Policy{Hosts: []HostRule{rule}, AllowHTTP: plain}
	if addr, err := netip.ParseAddr(rule.host); err == nil {
		p.Networks = []netip.Prefix{netip.PrefixFrom(addr, addr.BitLen())}
	} else if rule.host == "localhost" {
		p.Networks = []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8"), netip.MustParsePrefix("::1/128")}
	}
	return p, ok
}

// RoundTrip sends a request at most once.
func (t *Transport) RoundTrip(r *http.Request) (*http.Response, error) {
	req, err := convert(r)
	if err != nil {
		return nil, err
	}
	origin, _, problem := SplitURL(req.URL)
	if problem != nil {
		return nil, problem
	}
	i := slices.IndexFunc(t.clients, func(c *Client) bool {
		_, refused := c.config.Policy.Admit(origin)
		return refused == nil
	})
	if i < 0 {
		return nil, diag.New(CodeDenied, "%s is not among the tool's hosts", origin).WithHint("list it in the declaration's Egress")
	}
	resp, failed := t.clients[i].Do(r.Context(), req)
	if failed != nil {
		return nil, diag.New(failed.Code, "%s", failed.Detail)
	}
	return &http.Response{
		Status: strconv.Itoa(resp.Status) + " " + http.StatusText(resp.Status), StatusCode: resp.Status,
		Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1, Header: resp.Header, ContentLength: resp.length, Request: r,
		Body: &body{Response: resp},
	}, nil
}

func convert(r *http.Request) (*Request, error) {
	u := *r.URL
	u.User, u.Fragment = nil, "" // http.Client has made a header of the user
	req := &Request{Method: cmp.Or(r.Method, http.MethodGet), URL: u.String()}
	if r.Body != nil {
		defer r.Body.Close()
		sent, err := io.ReadAll(io.LimitReader(r.Body, maxSent+1))
		if err != nil {
			return nil, err
		}
		if req.Body = string(sent); len(req.Body) > maxSent {
			return nil, diag.New(CodeInvalid, "the body is over %d MiB", maxSent>>20)
		}
	}
	if r.Host != "" && !strings.EqualFold(r.Host, u.Host) {
		return nil, diag.New(CodeInvalid, "the request's Host is not that of its URL")
	}
	for _, name := range slices.Sorted(maps.Keys(r.Header)) {
		// Libraries set these, and net/http's own transport passes over them too.
		if lower := strings.ToLower(name); lower != "host" && lower != "content-length" && lower != "connection" {
			for _, v := range r.Header[name] {
				req.Header = append(req.Header, Field{Name: lower, Value: strings.Trim(v, " \t")})
			}
		}
	}
	return req, nil
}

type body struct {
	*Response
	closing sync.Once
}

func (b *body) Close() error {
	b.closing.Do(b.Response.Close)
	return nil
}

// Close drops the idle connections.
func (t *Transport) Close() {
	for _, c := range t.clients {
		c.Close()
	}
}
