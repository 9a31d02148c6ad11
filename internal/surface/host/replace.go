package host

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/tarski/tarski/internal/app"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/node"
)

// storeWait is how long to wait for a command that took the store between two nodes.
const storeWait = time.Minute

// Source is what a server's node was opened from, so that another can take its place.
type Source struct {
	At node.Location
	// Node has no App or Store.
	Node node.Config
}

// replace closes the node, calls between, and opens a node on an app's files. If between or that
// fails, it opens one on the old app. The socket stays, and requests wait. The caller holds s.changing.
func (s *Server) replace(files app.Files, between func(context.Context) error) error {
	if s.closed {
		return diag.New("runtime.closed", "the runtime has shut down").WithClass(diag.Unavailable)
	}
	// Once begun it runs to its end, whoever asked for it and whether or not they wait.
	ctx, old := context.Background(), s.node
	s.config.Logger.Info("opening the store again, after waiting for the attempts in flight")
	s.door.shut(waiting)
	_ = old.Quiesce(ctx) // it fails only for its context
	s.door.shut(prompt)
	defer func() { s.door.open(s.handler()) }()
	if err := old.Close(); err != nil {
		s.config.Logger.Error("the store did not close cleanly", "error", err)
	}
	err := between(ctx)
	if err == nil {
		if err = s.reopen(ctx, files); err == nil {
			return nil
		}
	}
	if fatal := s.reopen(ctx, old.App().Files); fatal != nil {
		s.closed = true
		s.fail(fatal)
	}
	return err
}

func (s *Server) reopen(ctx context.Context, files app.Files) (err error) {
	c := s.config.Source.Node
	if c.App, err = app.Load(files); err != nil {
		return err
	}
	n, store, err := s.config.Source.At.Open(ctx, c, storeWait)
	if err != nil {
		return err
	}
	s.node, s.store = n, store
	if _, err = n.Start(ctx); err == nil {
		err = s.advertise(s.URL)
	}
	if err != nil {
		return errors.Join(err, n.Close())
	}
	return nil
}

// Reload has the server run another app. If that fails it goes on with the one that it has.
// It returns the session that is serving.
func (s *Server) Reload(ctx context.Context, a *app.App) (session int, err error) {
	s.changing.Lock()
	defer s.changing.Unlock()
	if err = s.node.Accepts(ctx, a); err == nil {
		err = s.replace(a.Files, func(context.Context) error { return nil })
	}
	return s.node.Session(), err
}

func (s *Server) present() *node.Node {
	s.changing.Lock()
	defer s.changing.Unlock()
	return s.node
}

// restore verifies a backup while the node serves, and only then replaces both.
func (s *Server) restore(ctx context.Context, backup io.Reader) (done node.Restored, _ error) {
	source := s.config.Source
	staged, err := source.At.Stage(ctx, backup, s.present().App(), source.Node.Key.Text)
	if err != nil {
		return done, err
	}
	defer staged.Discard()
	s.changing.Lock()
	defer s.changing.Unlock()
	err = s.replace(s.node.App().Files, func(ctx context.Context) (err error) {
		done, err = staged.Install(ctx, storeWait)
		return err
	})
	if err != nil {
		return done, err
	}
	left, err := s.node.Restoration(ctx)
	done.Parked = left.Parked
	return done, err
}
