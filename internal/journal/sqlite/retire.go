package sqlite

import (
	"context"
	"database/sql"

	"github.com/tarski/tarski/internal/diag"
)

// Retire marks the store, durably and for good, as one whose contents live on elsewhere. From then on
// Open refuses it, so that nothing is sent from both.
func (s *Store) Retire(ctx context.Context) error {
	return s.change(ctx, func(w *writer) error { return w.exec("PRAGMA user_version = 1") })
}

// Retired reports whether the store had been retired when it was opened.
func (s *Store) Retired() bool { return s.retired }

func isRetired(ctx context.Context, conn *sql.Conn) (retired bool, err error) {
	err = conn.QueryRowContext(ctx, "SELECT user_version != 0 FROM pragma_user_version").Scan(&retired)
	return retired, err
}

func moved() error {
	return diag.New("store.moved", "this store has been moved to PostgreSQL").WithClass(diag.Failed).
		WithHint("name that database with --store or TARSKI_STORE; if the move was interrupted, run it again")
}
