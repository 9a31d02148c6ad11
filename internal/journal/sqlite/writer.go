package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/tarski/tarski/internal/journal"
)

// writer is the one connection that writes, with its statements. Nothing on it heeds a caller's context:
// a transaction that has begun runs to its end.
type writer struct {
	db         *sql.DB
	conn       *sql.Conn
	statements map[string]*sql.Stmt

	frames, lineages       inserter
	tombstones, nameBlocks inserter
	summer                 summer
	scratch                []byte
	// committed is true if the last transaction is known to have ended, so that none can be open.
	committed bool
	// spared has the chunks that were stored since a collection began, and is nil while there is none.
	spared map[journal.Hash]bool

	wal     string
	commits int
	// restrainedAt is the size at which the overgrown WAL was last waited for.
	restrainedAt int64
	// copying counts the backups in progress, which are reads too long to wait for.
	copying atomic.Int32
}

func openWriter(ctx context.Context, file string) (*writer, error) {
	db, err := connect(file, "cache_size=-1024",
		fmt.Sprint("wal_autocheckpoint=", walSize/pageSize), fmt.Sprint("journal_size_limit=", walLimit))
	if err != nil {
		return nil, err
	}
	w := &writer{
		db:         db,
		wal:        file + "-wal",
		statements: map[string]*sql.Stmt{},
		// OR FAIL spares SQLite a statement journal: any failure rolls the whole transaction back.
		frames:     inserter{start: "INSERT OR FAIL INTO frames"},
		lineages:   inserter{start: "INSERT OR REPLACE INTO lineages"},
		tombstones: inserter{start: "INSERT OR FAIL INTO tombstones"},
		nameBlocks: inserter{start: "INSERT OR REPLACE INTO name_blocks"},
	}
	if err = upgrade(ctx, db); err == nil {
		w.conn, err = db.Conn(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return w, nil
}

func (w *writer) close() error {
	errs := []error{w.frames.close(), w.lineages.close(), w.tombstones.close(), w.nameBlocks.close()}
	for _, statement := range w.statements {
		errs = append(errs, statement.Close())
	}
	return errors.Join(append(errs, w.conn.Close(), w.db.Close())...)
}

func (w *writer) prepare(query string) (statement *sql.Stmt, err error) {
	if statement = w.statements[query]; statement == nil {
		if statement, err = w.conn.PrepareContext(context.Background(), query); err != nil {
			return nil, err
		}
		w.statements[query] = statement
	}
	return statement, nil
}

func (w *writer) exec(query string, args ...any) error {
	statement, err := w.prepare(query)
	if err == nil {
		_, err = statement.Exec(args...)
	}
	return err
}

// each is for queries that must see the open transaction.
func (w *writer) each(query string, args []any, visit func(*sql.Rows) (bool, error)) error {
	statement, err := w.prepare(query)
	if err != nil {
		return err
	}
	return each(statement, args, visit)
}

// transact commits what fn writes, or nothing if it fails.
func (w *writer) transact(fn func() error) error {
	w.committed = false
	err := w.exec("BEGIN IMMEDIATE")
	if err == nil {
		err = fn()
	}
	if err == nil {
		err = w.exec("COMMIT")
	}
	if err != nil {
		_ = w.exec("ROLLBACK") // it fails when SQLite has rolled back by itself
		return err
	}
	w.committed = true
	w.restrainWAL()
	return nil
}

// autocommit is transact for one statement that adds one row, which is a transaction by itself.
func (w *writer) autocommit(fn func() error) error {
	if !w.committed {
		return w.transact(fn)
	}
	err := fn()
	if w.committed = err == nil; w.committed {
		w.restrainWAL()
	}
	return err
}
