package command

import (
	"context"
	"os"
	"path/filepath"

	"github.com/tarski/tarski/internal/journal/postgres/pgtest"
)

// NewStore returns the place for an empty store: a new database on server, or without one a file in a new
// folder under parent. remove deletes it.
func NewStore(ctx context.Context, parent string, server *pgtest.Server) (store string, remove func() error, err error) {
	if server != nil {
		return server.NewDatabase(ctx)
	}
	folder, err := os.MkdirTemp(parent, "tarski-")
	return filepath.Join(folder, "store.db"), func() error { return os.RemoveAll(folder) }, err
}
