// Package postgres is the journal.Store in a PostgreSQL database, which several nodes share.
//
// Everything is in the schema "tarski". Each write is one transaction, sent in one round trip, and
// nothing is kept in a server session. No error holds the URL, which may have a password.
package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tarski/tarski/internal/journal"
)

// Options adjusts Open. The zero value is ready to use.
type Options struct {
	// Timeout is how long a call waits for a connection, or for the database's next byte, before it
	// fails with store.unavailable. The default is 10 seconds.
	Timeout time.Duration
}

// urgentConnections are enough for a commit, a lease and a queue's capacity at once.
const urgentConnections = 3

// Store implements journal.Store.
type Store struct {
	name    string
	timeout time.Duration

	// urgent is for commits and leases, which must not wait behind reads and uploads in general.
	urgent, general *pgxpool.Pool
	lookups         lookups

	// life is held shared by every use of the database, and exclusively to close it.
	life   sync.RWMutex
	closed bool
}

// Open connects to the database at url, and installs or migrates the schema.
func Open(ctx context.Context, url string, opts Options) (*Store, error) {
	s := &Store{name: Redact(url), timeout: cmp.Or(opts.Timeout, 10*time.Second)}
	config, err := configure(url, s.timeout)
	if err != nil {
		return nil, err
	}
	urgent := config.Copy()
	urgent.MaxConns, urgent.MinConns, urgent.MinIdleConns = urgentConnections, 0, 0
	if s.general, err = pgxpool.NewWithConfig(context.Background(), config); err != nil {
		return nil, s.explain(ctx, err)
	}
	if s.urgent, err = pgxpool.NewWithConfig(context.Background(), urgent); err != nil {
		s.general.Close()
		return nil, s.explain(ctx, err)
	}
	if err := s.upgrade(ctx); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// Close implements journal.Store.
func (s *Store) Close() error {
	s.life.Lock()
	defer s.life.Unlock()
	if !s.closed {
		s.closed = true
		s.urgent.Close()
		s.general.Close()
	}
	return nil
}

// use runs fn with a connection from pool.
func (s *Store) use(ctx context.Context, pool *pgxpool.Pool, fn func(*pgx.Conn) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	s.life.RLock()
	defer s.life.RUnlock()
	if s.closed {
		return journal.Closed()
	}
	patience, cancel := context.WithTimeout(ctx, s.timeout)
	conn, err := pool.Acquire(patience)
	cancel()
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("no connection to the database within %v", s.timeout)
	}
	if err != nil {
		return s.explain(ctx, err)
	}
	defer conn.Release()
	if err = fn(conn.Conn()); err != nil && ctx.Err() == nil && (conn.Conn().IsClosed() || sqlState(err) == readOnly) {
		// The server has restarted or is no longer the primary, so the other connections are no better.
		s.urgent.Reset()
		s.general.Reset()
	}
	return s.explain(ctx, err)
}

// query returns the rows of a read, each as scan makes it.
func query[T any](ctx context.Context, s *Store, scan pgx.RowToFunc[T], sql string, args ...any) (found []T, err error) {
	err = s.use(ctx, s.general, func(conn *pgx.Conn) error {
		rows, _ := conn.Query(ctx, sql, args...) // the rows report the error
		found, err = pgx.CollectRows(rows, scan)
		return err
	})
	return found, err
}

// transaction returns a batch that starts one. Whatever the defaults of the server and the role, it sees
// the writes that it waits for, and its commit waits for the disk and for every synchronous standby.
func transaction() *pgx.Batch {
	b := &pgx.Batch{}
	b.Queue("BEGIN ISOLATION LEVEL READ COMMITTED")
	b.Queue("SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') NOT IN ('on', 'remote_apply')")
	return b
}

// commit runs a transaction in one round trip.
func (s *Store) commit(ctx context.Context, pool *pgxpool.Pool, tx *pgx.Batch) error {
	tx.Queue("COMMIT")
	return s.use(ctx, pool, func(conn *pgx.Conn) error {
		err := conn.SendBatch(ctx, tx).Close()
		if _, refused := errors.AsType[*pgconn.PgError](err); refused {
			_, _ = conn.Exec(ctx, "ROLLBACK") // if this fails, the pool drops the connection
		}
		return err
	})
}
