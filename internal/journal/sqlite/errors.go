package sqlite

import (
	"context"
	"errors"
	"syscall"

	driver "modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/journal"
)

// explain gives err a code and the store's path. Conflicts, tombstones and a context's errors pass unchanged.
func (s *Store) explain(err error) error {
	if err == nil || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	if errors.As(err, new(*journal.ConflictError)) || errors.As(err, new(*journal.DeletedError)) {
		return err
	}
	return classify(err).At(diag.Pos{File: s.path})
}

func classify(err error) *diag.Error {
	if e, ok := errors.AsType[*diag.Error](err); ok {
		return e
	}
	if e, ok := errors.AsType[*driver.Error](err); ok {
		switch e.Code() & 0xff {
		case codes.SQLITE_FULL:
			return journal.Full("%w", err)
		case codes.SQLITE_CORRUPT, codes.SQLITE_NOTADB:
			return journal.Corrupt("%w", err)
		case codes.SQLITE_ERROR, codes.SQLITE_CONSTRAINT:
			// The statements are fixed, so it is the file's schema or rows that are not as they were written.
			return journal.Corrupt("%w", err)
		}
	}
	if errors.Is(err, syscall.ENOSPC) {
		return journal.Full("%w", err)
	}
	return journal.Unavailable("%w", err)
}
