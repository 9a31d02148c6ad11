package postgres

import (
	"context"
	"embed"
	"errors"
	"io/fs"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"

	"github.com/tarski/tarski/internal/journal"
)

// A migration that has been released never changes. They are numbered from 1 without gaps.
//
//go:embed migrations/*.sql
var migrations embed.FS

// migrationWait is how long to wait for another node's migration.
const migrationWait = 2 * time.Minute

// upgrade brings the database to the current schema. It writes nothing to one that has it, or a newer one.
func (s *Store) upgrade(ctx context.Context) error {
	return s.use(ctx, s.general, func(conn *pgx.Conn) error {
		for deadline := time.Now().Add(migrationWait); time.Now().Before(deadline); {
			if current, err := isCurrent(ctx, conn); current || err != nil {
				return err
			}
			if err := tryMigrating(ctx, conn); err != nil {
				return err
			}
		}
		return journal.Unavailable("another node has been migrating the store for %v", migrationWait)
	})
}

func isCurrent(ctx context.Context, conn *pgx.Conn) (bool, error) {
	known, err := migrations.ReadDir("migrations")
	if err != nil {
		return false, err
	}
	var installed bool
	if err := conn.QueryRow(ctx, "SELECT to_regclass('tarski.schema_versions') IS NOT NULL").Scan(&installed); err != nil || !installed {
		return false, err
	}
	var version int
	if err := conn.QueryRow(ctx, "SELECT coalesce(max(version_id), 0) FROM tarski.schema_versions").Scan(&version); err != nil {
		return false, err
	}
	if version > len(known) {
		return false, journal.NewerSchema(version, len(known))
	}
	return version == len(known), nil
}

// tryMigrating migrates if no other node is at it, and otherwise waits a moment. The lock is that of a
// transaction, held beside the connection that migrates: goose's own would be lost behind a pooler.
func tryMigrating(ctx context.Context, conn *pgx.Conn) error {
	var locked bool
	err := pgx.BeginFunc(ctx, conn, func(tx pgx.Tx) error {
		// The timeout frees the lock if this node goes silent.
		const lock = "SELECT pg_try_advisory_xact_lock(" + migrationLock + "), set_config('idle_in_transaction_session_timeout', '1min', true)"
		if err := tx.QueryRow(ctx, lock).Scan(&locked, nil); err != nil || !locked {
			return err
		}
		return migrate(ctx, conn.Config())
	})
	if err == nil && !locked {
		time.Sleep(20 * time.Millisecond)
	}
	return err
}

func migrate(ctx context.Context, config *pgx.ConnConfig) (err error) {
	db := stdlib.OpenDB(*config)
	defer func() { err = errors.Join(err, db.Close()) }()
	// IF NOT EXISTS would need the right to create a schema, even when one has been made for us.
	const create = "DO $$ BEGIN IF to_regnamespace('tarski') IS NULL THEN CREATE SCHEMA tarski; END IF; END $$"
	if _, err := db.ExecContext(ctx, create); err != nil {
		return err
	}
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(goose.DialectPostgres, db, files,
		goose.WithTableName("tarski.schema_versions"), goose.WithDisableGlobalRegistry(true))
	if err != nil {
		return err
	}
	_, err = provider.Up(ctx)
	return err
}
