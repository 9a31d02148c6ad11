package move

import (
	"context"

	"github.com/tarski/tarski/internal/journal/postgres"
	"github.com/tarski/tarski/internal/journal/sqlite"
)

// Steps returns the steps of a move, so that a test can stop or meddle between them.
func Steps(from *sqlite.Store, to *postgres.Store) []func(context.Context) error {
	return (&mover{from: from, to: to}).steps()
}
