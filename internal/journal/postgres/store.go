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
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tarski/tarski/internal/journal"
)

// Options adjusts Open. The zero value is ready to use.
type Options struct {
	// Timeout is how long a call waits for a connection, or for the database's next byte, before it
	// fails with store.unavailable. The default is 10 seconds.
	Timeout time.Duration
	// EvenArriving opens a database that a store is being moved into, which only the move may do.
	EvenArriving bool
}

// Store implements journal.Shared.
type Store struct {
	name    string
	timeout time.Duration

	// Commits and the roster have connections of their own, so as not to wait behind reads, uploads or each other.
	commits, roster, general *pgxpool.Pool
	pools                    []*pgxpool.Pool
	lookups                  lookups
	suspects                 suspects
	localIP                  atomic.Pointer[netip.Addr]

	// life is held shared by every use of the database, and exclusively to close it.
	life   sync.RWMutex
	closed bool
}

// Open connects to the database at url, and installs or migrates the schema.
func Open(ctx context.Context, url string, opts Options) (*Store, error) {
	s := &Store{name: Redact(url), timeout: cmp.Or(opts.Timeout, 10*time.Second)}
	config, err := s.configure(url)
	if err != nil {
		return nil, err
	}
	if err = s.connect(config); err == nil {
		err = s.upgrade(ctx)
	}
	if err == nil && !opts.EvenArriving {
		err = s.refuseArriving(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// connect makes the pools, which dial when they are first used.
func (s *Store) connect(config *pgxpool.Config) (err error) {
	for pool, size := range map[**pgxpool.Pool]int32{&s.commits: 2, &s.roster: 2, &s.general: config.MaxConns} {
		sized := config.Copy()
		sized.MaxConns, sized.MinConns, sized.MinIdleConns = size, 0, 0
		if *pool, err = pgxpool.NewWithConfig(context.Background(), sized); err != nil {
			return journal.Unavailable("%w", err)
		}
		s.pools = append(s.pools, *pool)
	}
	return nil
}

// Close implements journal.Store.
func (s *Store) Close() error {
	s.life.Lock()
	defer s.life.Unlock()
	s.closed = true
	var closing sync.WaitGroup
	for _, pool := range s.pools {
		closing.Go(pool.Close)
	}
	closing.Wait()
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
	err = fn(conn.Conn())
	if warning, ok := conn.Conn().PgConn().CustomData()[unreplicated].(error); ok {
		delete(conn.Conn().PgConn().CustomData(), unreplicated)
		err = warning
	}
	if err != nil && ctx.Err() == nil && (conn.Conn().IsClosed() || sqlState(err) == readOnly) {
		// The server has restarted or is no longer the primary, so the other connections are no better.
		for _, pool := range s.pools {
			pool.Reset()
		}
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
