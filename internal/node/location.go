package node

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/tarski/tarski/internal/app"
	"github.com/tarski/tarski/internal/cluster"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/journal/memory"
	"github.com/tarski/tarski/internal/journal/postgres"
	"github.com/tarski/tarski/internal/journal/sqlite"
	"github.com/tarski/tarski/internal/seal"
)

// InMemory is a Location's Store that keeps nothing. Open returns no *sqlite.Store for it, nor for a URL.
const InMemory = ":memory:"

// Location is where an app and its store are.
type Location struct {
	// App is a folder, or empty for an app with no rules.
	App string
	// Store is a file or a PostgreSQL URL, or empty for the default in the app's folder.
	Store string
}

// Shared reports whether the store is one that several nodes can have open.
func (l Location) Shared() bool { return postgres.IsURL(l.Store) }

// StorePath returns the store's file. A shared store has none, and its token is kept as the default store's is.
func (l Location) StorePath() string {
	if l.Store != "" && !l.Shared() {
		return l.Store
	}
	return filepath.Join(l.App, ".tarski", "store.db")
}

// Load reads and checks the app.
func (l Location) Load() (*app.App, error) {
	if l.App == "" {
		return app.Load(nil)
	}
	files, err := app.Read(l.App)
	if err != nil {
		return nil, err
	}
	return app.Load(files)
}

// Open is the package's Open on the store at l, and on its app unless c has one. It waits so
// long for another process to close the store. The store is returned to advertise a server through.
func (l Location) Open(ctx context.Context, c Config, wait time.Duration) (*Node, *sqlite.Store, error) {
	var err error
	if c.App == nil {
		if c.App, err = l.Load(); err != nil {
			return nil, nil, err
		}
	}
	if c.HTTP.Dir = l.App; l.Shared() {
		n, err := l.openShared(ctx, c)
		return n, nil, err
	}
	if l.Store == InMemory {
		c.Store = memory.New()
		n, err := Open(ctx, c)
		return n, nil, err
	}
	if err := l.checkFile(); err != nil {
		return nil, nil, err
	}
	store, err := sqlite.Open(ctx, l.StorePath(), sqlite.Options{Wait: wait})
	if err != nil {
		return nil, nil, err
	}
	c.Store, c.Key.File = store, seal.FileOf(l.StorePath())
	n, err := Open(ctx, c)
	return n, store, err
}

func (l Location) checkFile() error {
	// A URL may hold a password, so it is not repeated.
	if scheme, _, isURL := strings.Cut(l.Store, "://"); isURL {
		return diag.New("store.unsupported", "the store is a %s URL, and only SQLite files and postgres:// are supported", scheme)
	}
	if l.Store == InMemory {
		return diag.New("usage", "a command needs a store on disk")
	}
	return nil
}

func (l Location) openShared(ctx context.Context, c Config) (_ *Node, err error) {
	if c.Cluster == (cluster.Options{}) {
		if c.Cluster, err = cluster.OptionsFrom(os.Getenv); err != nil {
			return nil, err
		}
	}
	store, err := postgres.Open(ctx, l.Store, postgres.Options{})
	if err != nil {
		return nil, err
	}
	c.Store, c.Key.Shared = store, true
	return Open(ctx, c)
}
