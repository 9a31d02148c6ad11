package cluster

import (
	"bytes"
	"cmp"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/tarski/tarski/internal/diag"
)

// Network listens and dials, as package net does.
type Network interface {
	Listen(ctx context.Context, network, address string) (net.Listener, error)
	DialContext(ctx context.Context, network, address string) (net.Conn, error)
}

type system struct {
	net.ListenConfig
	net.Dialer
}

// wire is a member's port, and its connections to the others'. Each process makes a key that never
// leaves its memory, and publishes the public half in its note. So only those who can write to the
// store can call a node or answer for one, and nothing has to be set up.
type wire struct {
	member      *Member
	address     string
	key         ed25519.PublicKey
	certificate tls.Certificate
	server      *http.Server

	mu    sync.Mutex
	peers map[int64]*Peer
}

func listen(m *Member) (*wire, error) {
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, err
	}
	signed, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{}, &x509.Certificate{}, public, private)
	if err != nil {
		return nil, err
	}
	local := m.Store.LocalIP().String()
	listener, err := m.Network.Listen(m.life, "tcp", cmp.Or(m.Address, net.JoinHostPort(local, "0")))
	if err != nil {
		return nil, diag.New("listen.failed", "there is no port for the other nodes to call: %w", err).WithClass(diag.Failed)
	}
	host, port, _ := net.SplitHostPort(listener.Addr().String()) // a TCP address has both
	if net.ParseIP(host).IsUnspecified() {
		host = local
	}
	w := &wire{
		member: m, address: net.JoinHostPort(host, port), key: public, peers: map[int64]*Peer{},
		certificate: tls.Certificate{Certificate: [][]byte{signed}, PrivateKey: private},
	}
	w.server = &http.Server{
		Handler: http.HandlerFunc(w.answer), TLSConfig: w.tls(w.known), ReadHeaderTimeout: 10 * time.Second,
		ErrorLog: slog.NewLogLogger(m.Logger.Handler(), slog.LevelDebug),
	}
	go w.server.ServeTLS(listener, "", "") //nolint:errcheck // it ends with close
	return w, nil
}

// tls trusts a key for what it is, and no authority for signing it.
func (w *wire) tls(trusted func(key []byte) bool) *tls.Config {
	return &tls.Config{
		Certificates: []tls.Certificate{w.certificate}, MinVersion: tls.VersionTLS13, NextProtos: []string{"h2"},
		ClientAuth: tls.RequireAnyClientCert, InsecureSkipVerify: true, SessionTicketsDisabled: true, //nolint:gosec // VerifyConnection pins the key
		VerifyConnection: func(s tls.ConnectionState) error {
			if key, ok := s.PeerCertificates[0].PublicKey.(ed25519.PublicKey); ok && trusted(key) {
				return nil
			}
			return errors.New("the key is not that of the node")
		},
	}
}

// known looks again before it refuses, since a caller may have joined since the last beat.
func (w *wire) known(key []byte) bool {
	has := func(v *view) bool { return v.those(func(p *member) bool { return bytes.Equal(p.Key, key) }) != nil }
	return has(w.member.view.Load()) || has(w.member.fresh(w.member.life))
}

// unsent is the error of a call that did not reach its node.
type unsent struct{ error }

func (w *wire) peer(p *member) *Peer {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.peers[p.ID] == nil {
		config := w.tls(func(key []byte) bool { return bytes.Equal(key, p.Key) })
		peer := &Peer{id: p.ID, address: p.Address}
		peer.life, peer.end = context.WithCancel(w.member.life)
		peer.transport = &http.Transport{
			ForceAttemptHTTP2: true, HTTP2: &http.HTTP2Config{SendPingTimeout: w.member.Lease, PingTimeout: p.Lease},
			DialTLSContext: func(ctx context.Context, network, address string) (net.Conn, error) {
				ctx, cancel := context.WithTimeout(ctx, w.member.Lease)
				defer cancel()
				raw, err := w.member.Network.DialContext(ctx, network, address)
				if err != nil {
					return nil, unsent{err}
				}
				conn := tls.Client(raw, config)
				if err := conn.HandshakeContext(ctx); err != nil {
					_ = raw.Close() // the handshake's error says more
					return nil, unsent{err}
				}
				return conn, nil
			},
		}
		w.peers[p.ID] = peer
	}
	return w.peers[p.ID]
}

// parting is how long the answers of a node that has gone may take to arrive.
const parting = 250 * time.Millisecond

// keep ends the calls to those who are no longer members.
func (w *wire) keep(v *view) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for id, p := range w.peers {
		if v.member(id) == nil {
			delete(w.peers, id)
			time.AfterFunc(parting, func() {
				p.end()
				p.transport.CloseIdleConnections()
			})
		}
	}
}

func (w *wire) close() {
	w.keep(&view{})
	ctx, cancel := context.WithTimeout(context.Background(), parting)
	defer cancel()
	if w.server.Shutdown(ctx) != nil {
		_ = w.server.Close() // only calls that wait for nothing here are left
	}
}
