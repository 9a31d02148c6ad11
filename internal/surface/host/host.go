// Package host owns how a process makes its store reachable: the socket, the token, and the notice
// beside the store that the command line follows. What is served is package api's.
package host

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/journal/sqlite"
	"github.com/tarski/tarski/internal/node"
	"github.com/tarski/tarski/internal/surface/api"
)

// answerGrace is how long answers that are under way may take once the node has closed.
const answerGrace = 5 * time.Second

// Config says what to serve, and where.
type Config struct {
	Node *node.Node
	// Store is nil if it is shared. Commands then reach its nodes through the store itself.
	Store *sqlite.Store
	// Address is a host and port. Port 0 picks a free one.
	Address string
	Token   string
	Logger  *slog.Logger
	// Source, if set, lets the server reload and restore.
	Source *Source
}

// Server is a node that executes effects and answers on a socket.
type Server struct {
	// URL is where this machine reaches it.
	URL string
	// Failed gets the error, if the socket stops taking connections or no node can take the last one's place.
	Failed <-chan error

	config Config
	http   *http.Server
	door   door
	failed chan error

	// changing is held to replace the node, and guards the fields after it.
	changing sync.Mutex
	node     *node.Node
	store    *sqlite.Store
	closed   bool
}

// Start starts the node's session and serves it. The socket comes first, so that nothing is
// executed if the address is taken. After an error the node is still the caller's to close.
func Start(ctx context.Context, c Config) (*Server, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", c.Address)
	if err != nil {
		return nil, diag.New("listen.failed", "%w", err).WithClass(diag.Failed).
			WithHint("give an address that is free, such as 127.0.0.1:8788; port 0 picks one")
	}
	if _, err := c.Node.Start(ctx); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	failed := make(chan error, 1)
	s := &Server{URL: localURL(listener.Addr().(*net.TCPAddr)), Failed: failed, failed: failed, config: c, node: c.Node, store: c.Store}
	if err := s.advertise(s.URL); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	base := context.Background()
	if c.Source != nil {
		base = api.WithRestorer(base, s.restore)
	}
	s.door.open(s.handler())
	s.http = &http.Server{
		Handler:           &s.door,
		BaseContext:       func(net.Listener) context.Context { return base },
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       5 * time.Minute,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          slog.NewLogLogger(c.Logger.Handler(), slog.LevelWarn),
	}
	go func() {
		if err := s.http.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			s.fail(diag.New("listen.failed", "%w", err).WithClass(diag.Failed))
		}
	}()
	return s, nil
}

func (s *Server) handler() http.Handler { return api.Handler(s.node, s.config.Token) }

func (s *Server) fail(err error) {
	select {
	case s.failed <- err:
	default: // the first is the one to report
	}
}

func (s *Server) advertise(url string) error {
	if s.store == nil {
		return nil
	}
	return s.store.Advertise(url)
}

func localURL(address *net.TCPAddr) string {
	host := address.IP.String()
	if address.IP.IsUnspecified() {
		host = "127.0.0.1"
	}
	return "http://" + net.JoinHostPort(host, strconv.Itoa(address.Port))
}

// Close takes no more requests, starts no more attempts, waits for those in flight and closes the node.
func (s *Server) Close() error {
	s.changing.Lock()
	s.closed = true
	s.changing.Unlock()
	_ = s.advertise("") // closing the store withdraws it in any case
	ctx, giveUp := context.WithCancel(context.Background())
	defer giveUp()
	answered := make(chan error, 1)
	go func() { answered <- s.http.Shutdown(ctx) }()
	err := s.node.Close()
	defer time.AfterFunc(answerGrace, giveUp).Stop()
	if <-answered != nil {
		_ = s.http.Close() // only callers that have stalled are left
	}
	return err
}
