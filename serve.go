package tarski

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"os"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/journal/sqlite"
	"github.com/tarski/tarski/internal/surface/api"
	"github.com/tarski/tarski/internal/surface/host"
)

// Handler returns the HTTP API, to mount in a server of your own. Callers must send token as a
// bearer token; an empty one admits nobody. To be found by the command line, set [Config.Listen].
func (rt *Runtime) Handler(token string) http.Handler { return api.Handler(rt.node, token) }

// URL returns where the runtime serves the HTTP API, or "" if [Config.Listen] was not set.
func (rt *Runtime) URL() string {
	if rt.server == nil {
		return ""
	}
	return rt.server.URL
}

// start begins the session, behind a socket if c asks for one.
func (rt *Runtime) start(ctx context.Context, c Config, store *sqlite.Store, storePath string) error {
	if c.Listen == "" {
		_, err := rt.node.Start(ctx)
		return err
	}
	if c.Store == InMemory {
		return diag.New("listen.failed", "a store in memory has no place for a token: serve Handler instead")
	}
	token, err := host.EnsureToken(os.Getenv(host.TokenVariable), storePath)
	if err != nil {
		return err
	}
	rt.server, err = host.Start(ctx, host.Config{Node: rt.node, Store: store, Address: c.Listen, Token: token, Logger: cmp.Or(c.Logger, slog.Default())})
	return err
}
