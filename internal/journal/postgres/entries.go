package postgres

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/tarski/tarski/internal/journal"
)

// Get implements journal.Store.
func (s *Store) Get(ctx context.Context, key string) ([]byte, error) {
	return s.value(ctx, "SELECT value FROM tarski.entries WHERE key = $1", []byte(key))
}

// value returns the one value that sql selects, or nil if there is none.
func (s *Store) value(ctx context.Context, sql string, key []byte) ([]byte, error) {
	found, err := query(ctx, s, pgx.RowTo[[]byte], sql, key)
	if err != nil || len(found) == 0 {
		return nil, err
	}
	return found[0], nil
}

// Put implements journal.Store.
func (s *Store) Put(ctx context.Context, key string, value []byte) error {
	if err := journal.CheckEntry(key, value); err != nil {
		return err
	}
	tx := transaction()
	tx.Queue("INSERT INTO tarski.entries VALUES ($1, $2) ON CONFLICT (key) DO UPDATE SET value = excluded.value", []byte(key), notNull(value))
	return s.commit(ctx, s.general, tx)
}

// Keys implements journal.Store.
func (s *Store) Keys(ctx context.Context, prefix string) ([]string, error) {
	return query(ctx, s, scanName, "SELECT key FROM tarski.entries WHERE key >= $1 AND key < $2 ORDER BY key", []byte(prefix), beyond(prefix))
}

func scanName(row pgx.CollectableRow) (string, error) {
	name, err := pgx.RowTo[[]byte](row)
	return string(name), err
}

// beyond sorts after every name that starts with prefix, since UTF-8 has no byte 0xff.
func beyond(prefix string) []byte { return append([]byte(prefix), 0xff) }
