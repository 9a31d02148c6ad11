package node

import (
	"context"
	"path/filepath"
	"strings"
	"time"

	"github.com/tarski/tarski/internal/app"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/journal/memory"
	"github.com/tarski/tarski/internal/journal/sqlite"
	"github.com/tarski/tarski/internal/seal"
)

// InMemory, as a Location's Store, keeps nothing. Open returns no *sqlite.Store for it.
const InMemory = ":memory:"

// Location is where an app and its store are.
type Location struct {
	// App is a folder, or empty for an app with no rules.
	App string
	// Store is a file, or empty for the default in the app's folder.
	Store string
}

// StorePath returns the store's file.
func (l Location) StorePath() string {
	if l.Store != "" {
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

// Open is the package's Open on the app and store at l, which replace those in c. It waits so
// long for another process to close the store. The store is returned to advertise a server through.
func (l Location) Open(ctx context.Context, c Config, wait time.Duration) (*Node, *sqlite.Store, error) {
	var err error
	if c.App, err = l.Load(); err != nil {
		return nil, nil, err
	}
	// A URL may hold a password, so it is not repeated.
	if scheme, _, isURL := strings.Cut(l.Store, "://"); isURL {
		return nil, nil, diag.New("store.unsupported", "the store is a %s URL, and only SQLite files are supported", scheme)
	}
	if c.HTTP.Dir = l.App; l.Store == InMemory {
		c.Store = memory.New()
		n, err := Open(ctx, c)
		return n, nil, err
	}
	store, err := sqlite.Open(ctx, l.StorePath(), sqlite.Options{Wait: wait})
	if err != nil {
		return nil, nil, err
	}
	c.Store, c.Key.File = store, seal.FileOf(l.StorePath())
	n, err := Open(ctx, c)
	return n, store, err
}
