// Package nodetest opens nodes that last as long as a test. Only tests import it.
package nodetest

import (
	"log/slog"
	"path/filepath"
	"testing"

	"github.com/tarski/tarski/internal/diag/diagtest"
	"github.com/tarski/tarski/internal/journal/sqlite"
	"github.com/tarski/tarski/internal/node"
)

// Open returns a node that has not started. Unless the config says otherwise, it has a new SQLite
// store and logs nothing.
func Open(t testing.TB, c node.Config) *node.Node {
	t.Helper()
	if c.Store == nil {
		store, err := sqlite.Open(t.Context(), filepath.Join(t.TempDir(), "store.db"), sqlite.Options{})
		diagtest.Must(t, err)
		c.Store = store
	}
	if c.Logger == nil {
		c.Logger = slog.New(slog.DiscardHandler)
	}
	n, err := node.Open(t.Context(), c)
	diagtest.Must(t, err)
	t.Cleanup(func() { _ = n.Close() }) // a store that the test has broken may make it fail
	return n
}

// Start is Open for a node that executes effects.
func Start(t testing.TB, c node.Config) *node.Node {
	t.Helper()
	n := Open(t, c)
	_, err := n.Start(t.Context())
	diagtest.Must(t, err)
	return n
}
