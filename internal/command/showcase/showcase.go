// Package showcase owns the server behind "tarski demo --serve": a small shop in a temporary folder,
// with one of everything that the console shows. All of it is really run, against the stand-in provider.
package showcase

import (
	"context"
	"embed"
	"errors"
	"io/fs"
	"log/slog"
	"math/rand/v2"
	"net"
	"os"
	"sync"
	"time"

	"github.com/tarski/tarski/examples"
	"github.com/tarski/tarski/internal/capability/httpfetch"
	"github.com/tarski/tarski/internal/command/standin"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/node"
	"github.com/tarski/tarski/internal/surface/console"
	"github.com/tarski/tarski/internal/surface/host"
)

//go:embed app
var files embed.FS

// Config says where to serve.
type Config struct {
	Address string
	// Token is the server's, or empty to have one made.
	Token string
	// Ready is given a link that signs in, and where the token is if it was made.
	Ready func(link, tokenFile string) error
}

// Serve runs the shop until ctx ends, and leaves no file behind.
func Serve(ctx context.Context, c Config) (err error) {
	dir, err := os.MkdirTemp("", "tarski-demo-")
	if err != nil {
		return unprepared(err)
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return unprepared(err)
	}
	// The provider outlasts the server, which waits for its attempts.
	providing, stop := context.WithCancel(context.WithoutCancel(ctx))
	var provider sync.WaitGroup
	defer provider.Wait()
	defer stop()
	provider.Go(func() {
		slow := standin.Provider{Paid: func(context.Context, standin.Refund) { time.Sleep(80*time.Millisecond + rand.N(400*time.Millisecond)) }}
		_ = slow.Serve(providing, listener) // if it fails, the console shows attempts that do
	})
	app, _ := fs.Sub(files, "app") // it is embedded
	if err := os.CopyFS(dir, app); err != nil {
		return unprepared(err)
	}
	if err := examples.Redirect(dir, map[string]string{"PROVIDER": "http://" + listener.Addr().String()}); err != nil {
		return unprepared(err)
	}
	return c.serve(ctx, node.Location{App: dir})
}

func (c Config) serve(ctx context.Context, at node.Location) (err error) {
	token, err := host.EnsureToken(c.Token, at.StorePath())
	if err != nil {
		return err
	}
	// The user's environment is not read: it could hold a real account's token.
	credentials := map[string]string{"PAYMENTS_TOKEN": "stand-in-token"}
	quiet := slog.New(slog.DiscardHandler)
	n, store, err := at.Open(ctx, node.Config{
		Logger: quiet, Register: node.Definitions(exchange),
		HTTP: httpfetch.Env{Getenv: func(name string) string { return credentials[name] }},
	}, 0)
	if err != nil {
		return err
	}
	server, err := host.Start(ctx, host.Config{Node: n, Store: store, Address: c.Address, Token: token, Logger: quiet})
	if err != nil {
		return errors.Join(err, n.Close())
	}
	defer func() { err = errors.Join(err, server.Close()) }()
	tokenFile := host.TokenFile(at.StorePath())
	if c.Token != "" {
		tokenFile = ""
	}
	if err = populate(ctx, n); err == nil {
		err = c.Ready(console.Link(server.URL, token), tokenFile)
	}
	if err == nil {
		err = trade(ctx, n)
	}
	if ctx.Err() != nil {
		err = nil // being stopped is how it ends
	}
	return err
}

func unprepared(err error) error {
	return diag.New("demo.failed", "the demo needs a temporary folder and a loopback port: %w", err).WithClass(diag.Failed)
}
