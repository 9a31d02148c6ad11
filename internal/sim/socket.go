package sim

import (
	"bufio"
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"
)

var errRefused = errors.New("connection refused")

// connect is the part of a request that comes before its first byte.
func (p *process) connect() error {
	switch p.sleep(p.upTo(longestDial)); {
	case p.dead():
		return errDead
	case p.strikes(RefusedConnection):
		return errRefused
	}
	return nil
}

const longestDial = 5 * time.Millisecond

func (p *process) send(to errand, effect, key string, deadline time.Time) (*request, error) {
	if !p.step() {
		return nil, errDead
	}
	r := &request{effect: effect, key: key, from: p, deadline: deadline}
	p.provider.receive(r, to)
	return r, nil
}

// socket is a connection to the provider, good for one exchange.
type socket struct {
	net.Conn // nil, for the methods that the HTTP client has no use for
	from     *process
	deadline time.Time
	sent     *request
	answer   bytes.Buffer
}

func (p *process) dialProvider(context.Context, netip.AddrPort) (net.Conn, error) {
	return &socket{from: p}, p.connect()
}

// Write takes a whole request, whose path is /route/subject/effect.
func (s *socket) Write(wire []byte) (int, error) {
	r, err := http.ReadRequest(bufio.NewReaderSize(bytes.NewReader(wire), len(wire)))
	if err != nil {
		return 0, err
	}
	path := strings.Split(r.URL.Path, "/")
	if s.sent, err = s.from.send(errand{routes[path[1]], path[2]}, path[3], r.Header.Get("Idempotency-Key"), s.deadline); err != nil {
		return 0, err
	}
	var header, body string
	if token := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "); s.sent.status == http.StatusUnauthorized || s.from.chance(0.2) {
		header = "X-Token: " + token + "\r\nSet-Cookie: session=" + cookie + "\r\n"
		body = fmt.Sprintf(`{"token":%q,"url":%q,"base64":%q}`, token, url.QueryEscape(token), base64.StdEncoding.EncodeToString([]byte(token)))
	}
	fmt.Fprintf(&s.answer, "HTTP/1.1 %d \r\nConnection: close\r\n%sContent-Length: %d\r\n\r\n%s", s.sent.status, header, len(body), body)
	return len(wire), nil
}

func (s *socket) Read(into []byte) (int, error) {
	if err := s.sent.await(); err != nil {
		return 0, err
	}
	return s.answer.Read(into)
}

func (s *socket) SetDeadline(at time.Time) error {
	s.deadline = at
	return nil
}

func (s *socket) Close() error { return nil }
