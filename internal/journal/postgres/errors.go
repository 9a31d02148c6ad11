package postgres

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/journal"
)

// The SQLSTATEs that get more than store.unavailable. Those that start with TK are raised by our own functions.
const (
	headMoved = "TK001"

	readOnly         = "25006"
	uniqueViolation  = "23505"
	badAuthorisation = "28000"
	badPassword      = "28P01"
	noDatabase       = "3D000"
	noSchema         = "3F000"
	noPrivilege      = "42501"
	noColumn         = "42703"
	noFunction       = "42883"
	noTable          = "42P01"
	diskFull         = "53100"
	lockTimeout      = "55P03"
	dataCorrupted    = "XX001"
	indexCorrupted   = "XX002"
)

func sqlState(err error) string {
	if e, ok := errors.AsType[*pgconn.PgError](err); ok {
		return e.Code
	}
	return ""
}

// explain gives err a code and the store's name, unless it came of the end of ctx.
func (s *Store) explain(ctx context.Context, err error) error {
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	}
	return classify(err).At(diag.Pos{File: s.name})
}

func classify(err error) *diag.Error {
	if e, ok := errors.AsType[*diag.Error](err); ok {
		return e
	}
	switch sqlState(err) {
	case diskFull:
		return journal.Full("%w", err)
	case dataCorrupted, indexCorrupted:
		return journal.Corrupt("%w", err)
	case uniqueViolation, noSchema, noTable, noColumn, noFunction:
		// The statements are fixed, so it is the schema or rows that are not as they were written.
		return journal.Corrupt("%w", err)
	case badAuthorisation, badPassword:
		return journal.Unavailable("%w", err).WithHint("check the user and password, in the URL or in PGUSER and PGPASSWORD")
	case noDatabase:
		return journal.Unavailable("%w", err).WithHint("create the database; tarski makes its own tables")
	case noPrivilege:
		return journal.Unavailable("%w", err).WithHint(`the user must own the schema "tarski", or be allowed to create it`)
	case readOnly:
		return journal.Unavailable("%w", err).WithHint("name the primary, or list every server and add target_session_attrs=read-write")
	}
	return journal.Unavailable("%w", err)
}
