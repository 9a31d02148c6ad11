// Package tarski is a durable effect runtime. Observations enter a log, rules decide, and the
// runtime acts: once, on the record, and never on a guess.
//
// [Open] runs an app inside your program. The tarski command runs the same apps on the same stores.
package tarski

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/node"
	"github.com/tarski/tarski/internal/seal"
	"github.com/tarski/tarski/internal/surface/host"
)

// Config says what a Runtime runs. The zero value is an app with no rules, stored under the
// working directory.
type Config struct {
	// App is the folder that has tarski.toml. With none, observations are stored and cause nothing.
	App string
	// Store is the SQLite file, made if it is missing. The default is .tarski/store.db in App.
	// One process at a time can have it open. With a postgres:// URL instead, any number can, and
	// they share the work: see docs/cluster.md.
	Store string
	// Register has the tools, workflows and other definitions that are written in Go.
	Register []Definition
	// Listen is an address, such as "127.0.0.1:0", on which to serve the HTTP API. The tarski command
	// then works on the store while it is open here. The token is TARSKI_TOKEN, or else one made in
	// .tarski/token. By default nothing listens, and the command is refused until Close.
	Listen string
	// Logger is told when something needs an operator. The default is [slog.Default].
	Logger *slog.Logger
	// TracerProvider is given a trace from each observation to its receipts, and is yours to shut down.
	// With none, traces are exported if the standard OTEL_* variables ask: see docs/monitoring.md.
	TracerProvider trace.TracerProvider
	// Now replaces the clock, for tests. Package tarskitest sets it.
	Now func() time.Time
}

// InMemory is a [Config.Store] that keeps nothing on disk, and so keeps none of the promises. It is for tests.
const InMemory = node.InMemory

// Runtime is an open store and the app that runs on it. It is safe for concurrent use.
type Runtime struct {
	node   *node.Node
	server *host.Server
}

// Open loads the app, recovers what an earlier process left unfinished, and executes effects
// until Close. ctx bounds only the opening.
func Open(ctx context.Context, c Config) (*Runtime, error) {
	at := node.Location{App: c.App, Store: c.Store}
	n, store, err := at.Open(ctx, node.Config{Logger: c.Logger, Traces: c.TracerProvider, Now: c.Now, Register: node.Definitions(c.Register...), Key: seal.Source{Text: os.Getenv(seal.Variable)}}, 0)
	if err != nil {
		return nil, err
	}
	rt := &Runtime{node: n}
	if err := rt.start(ctx, c, store, at.StorePath()); err != nil {
		return nil, errors.Join(err, n.Close())
	}
	return rt, nil
}

// Idle returns once no attempt is in flight or ready to start, and every result is on disk.
// It does not wait for timers or for retries that are not due yet.
func (rt *Runtime) Idle(ctx context.Context) error { return rt.node.Idle(ctx, 0) }

// NextDue returns, after Idle, when the next timer, deadline or retry is due, or the zero time if none is.
func (rt *Runtime) NextDue() time.Time { return rt.node.NextDue() }

// Close starts no more attempts, waits for those in flight, records them and closes the store.
// What is still queued goes on at the next Open.
func (rt *Runtime) Close() error {
	if rt.server != nil {
		return rt.server.Close()
	}
	return rt.node.Close()
}

// ErrorCode returns the stable code of an error from this package, such as
// "observation.id.conflict", or "" for nil.
func ErrorCode(err error) string { return diag.Code(err) }
