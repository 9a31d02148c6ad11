// Package sqlite is the journal.Store in one SQLite file, owned by one process at a time.
//
// A commit only appends rows to the frames table, each with its lineage's summary. The table of
// lineages is an index over them that is brought up to date in bulk; the summaries of the frames
// that it does not cover yet, the tail, are held in memory and read again on opening. Whether a name
// has ever been used is recorded apart from that index, so that damage to one cannot make a lineage new.
package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/tarski/tarski/internal/journal"
)

// Options adjusts Open. The zero value is ready to use.
type Options struct {
	// Wait is how long to wait for another holder to close the store. With 0, Open fails at once.
	Wait time.Duration
	// EvenRetired opens a store that has been moved, which only finishing the move may do.
	EvenRetired bool
}

// Store implements journal.Store.
type Store struct {
	path    string
	lock    *lock
	retired bool

	// writing admits one transaction at a time, and guards writer.
	writing sync.Mutex
	writer  *writer
	// collecting admits one collection at a time.
	collecting *semaphore.Weighted

	// readers never wait for the writer: they have their own connections.
	readers *readers
	tail    tail
	names   names

	// life is held shared by every use of the database, and exclusively to close it.
	life   sync.RWMutex
	closed bool
}

// Open locks the store at path and opens it, first making the file and its folder if there are none.
func Open(ctx context.Context, path string, opts Options) (*Store, error) {
	s := &Store{path: path, collecting: semaphore.NewWeighted(1)}
	if err := s.open(ctx, opts); err != nil {
		_ = s.release() // the first error is the one that explains
		return nil, s.explain(err)
	}
	return s, nil
}

func (s *Store) open(ctx context.Context, opts Options) error {
	file, err := prepareFolder(s.path)
	if err != nil {
		return err
	}
	if s.lock, err = acquire(ctx, file, opts.Wait); err != nil {
		return err
	}
	if err := ensureFile(ctx, file); err != nil {
		return err
	}
	if s.writer, err = openWriter(ctx, file); err != nil {
		return err
	}
	if s.retired, err = isRetired(ctx, s.writer.conn); err != nil {
		return err
	}
	if s.retired && !opts.EvenRetired {
		return moved()
	}
	if s.readers, err = openReaders(ctx, file); err != nil {
		return err
	}
	return s.loadTail(ctx)
}

// Close implements journal.Store.
func (s *Store) Close() error {
	s.life.Lock()
	defer s.life.Unlock()
	if s.closed {
		return nil
	}
	s.closed = true
	var err error
	if s.tail.last > s.tail.indexed && !s.tail.stale.Load() {
		// This spares the next Open from reading the tail, whose last frames could be lost without a trace.
		if err = s.fold(); err != nil && classify(err).Code == "store.full" {
			err = nil // nothing is lost, and a full disk must not fail a command that only read
		}
	}
	return s.explain(errors.Join(err, s.release()))
}

// release closes whatever is open. The writer goes last, as the last connection folds the WAL into the file.
func (s *Store) release() error {
	var errs []error
	if s.readers != nil {
		errs = append(errs, s.readers.db.Close())
	}
	if s.writer != nil {
		errs = append(errs, s.writer.close())
	}
	if s.lock != nil {
		errs = append(errs, s.lock.release())
	}
	return errors.Join(errs...)
}

// use runs fn on the open store, with a tail that is known to match the file.
func (s *Store) use(ctx context.Context, fn func() error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	s.life.RLock()
	defer s.life.RUnlock()
	if s.closed {
		return journal.Closed()
	}
	if s.tail.stale.Load() {
		if err := s.write(ctx, func() error { return nil }); err != nil {
			return s.explain(err)
		}
	}
	return s.explain(fn())
}

// write runs fn as the only writer.
func (s *Store) write(ctx context.Context, fn func() error) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	if s.tail.stale.Load() {
		if err := s.loadTail(ctx); err != nil {
			return err
		}
	}
	return fn()
}

// change runs fn as one transaction.
func (s *Store) change(ctx context.Context, fn func(*writer) error) error {
	return s.use(ctx, func() error {
		return s.write(ctx, func() error {
			return s.writer.transact(func() error { return fn(s.writer) })
		})
	})
}

// each runs a query, and calls visit on each row until it returns false.
//
// A query is never interrupted: each is short, and watching a context costs more than most of them do.
func each(query *sql.Stmt, args []any, visit func(*sql.Rows) (bool, error)) error {
	rows, err := query.Query(args...)
	if err != nil {
		return err
	}
	return eachRow(rows, visit)
}

func eachRow(rows *sql.Rows, visit func(*sql.Rows) (bool, error)) error {
	defer rows.Close()
	for rows.Next() {
		if more, err := visit(rows); err != nil || !more {
			return err
		}
	}
	return rows.Err()
}
