package suite

import (
	"context"

	"github.com/tarski/tarski/internal/journal/postgres/pgtest"
)

// StartPostgres starts the server that every contender of a run shares. Its settings are those that differ
// from PostgreSQL's defaults, or that a fair comparison depends on.
func (o Options) StartPostgres(ctx context.Context) (*pgtest.Server, error) {
	return pgtest.Start(ctx, o.Folder, "shared_buffers=1GB", "max_wal_size=4GB", "fsync=on", "synchronous_commit=on")
}
