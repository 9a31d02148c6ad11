package sqlite

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/pressly/goose/v3"
	driver "modernc.org/sqlite"

	"github.com/tarski/tarski/internal/journal"
)

// A migration that has been released never changes. They are numbered from 1 without gaps.
//
//go:embed migrations/*.sql
var migrations embed.FS

// pageSize is a balance: larger pages take fewer system calls in a batch, and more bytes in a lone commit.
const pageSize = 8192

// busyMillis is how long to wait for a lock that another program has on the database.
const busyMillis = 5000

// connect returns a pool of connections with the settings that all share, followed by pragmas.
func connect(file string, pragmas ...string) (*sql.DB, error) {
	// As in SQLite's usual builds. It is as durable as fsync, and spares the file system's journal the file's times.
	_, _ = driver.Fdatasync(true) // macOS and Windows have none
	query := url.Values{"mode": {"rw"}, "_pragma": append([]string{
		fmt.Sprint("busy_timeout=", busyMillis),
		"synchronous=FULL",
		"fullfsync=ON", // on macOS a plain fsync stops at the drive's cache
		"checkpoint_fullfsync=ON",
		"locking_mode=NORMAL",
		"mmap_size=0", // so that a failed read is an error and not a signal
		"temp_store=MEMORY",
		"cell_size_check=ON",
		"trusted_schema=OFF",
		"foreign_keys=OFF",
		"secure_delete=ON",
	}, pragmas...)}
	uri := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(file), "/"), RawQuery: query.Encode()}
	connector, err := driver.NewConnector(uri.String())
	if err != nil {
		return nil, err
	}
	return sql.OpenDB(connector), nil
}

// initialise turns an empty file into an empty store.
func initialise(ctx context.Context, file string) (err error) {
	db, err := connect(file, "journal_mode=MEMORY")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	// Incremental vacuum can only be chosen now. It lets the space of deleted rows be given back online.
	_, err = db.ExecContext(ctx, fmt.Sprintf(
		"PRAGMA page_size=%d; PRAGMA auto_vacuum=INCREMENTAL; PRAGMA application_id=%d", pageSize, applicationID))
	if err != nil {
		return err
	}
	if err := migrate(ctx, db); err != nil {
		return err
	}
	return useWAL(ctx, db)
}

func useWAL(ctx context.Context, db *sql.DB) error {
	var mode string
	if err := db.QueryRowContext(ctx, "PRAGMA journal_mode=WAL").Scan(&mode); err != nil {
		return err
	}
	if mode != "wal" {
		return journal.Unavailable("SQLite cannot use a write-ahead log here").WithHint("keep the store on a local disk")
	}
	return nil
}

// upgrade brings an existing store to the current schema. It writes nothing to one that has it, or a newer one.
func upgrade(ctx context.Context, db *sql.DB) error {
	known, err := migrations.ReadDir("migrations")
	if err != nil {
		return err
	}
	var version int
	if err := db.QueryRowContext(ctx, "SELECT coalesce(max(version_id), 0) FROM schema_versions").Scan(&version); err != nil {
		return err
	}
	if version > len(known) {
		return journal.NewerSchema(version, len(known))
	}
	if err := checkIndexes(ctx, db); err != nil {
		return err
	}
	if version < len(known) {
		if err := migrate(ctx, db); err != nil {
			return err
		}
	}
	return useWAL(ctx, db)
}

func migrate(ctx context.Context, db *sql.DB) error {
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(goose.DialectSQLite3, db, files,
		goose.WithTableName("schema_versions"), goose.WithDisableGlobalRegistry(true))
	if err != nil {
		return err
	}
	_, err = provider.Up(ctx)
	return err
}
