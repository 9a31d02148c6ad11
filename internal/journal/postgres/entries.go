package postgres

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/tarski/tarski/internal/journal"
)

// Get implements journal.Store.
func (s *Store) Get(ctx context.Context, key string) ([]byte, error) {
	found, err := query(ctx, s, scanEntry, selectEntries+" WHERE key = $1", []byte(key))
	if err != nil || len(found) == 0 {
		return nil, err
	}
	return found[0].Value, nil
}

// Put implements journal.Store.
func (s *Store) Put(ctx context.Context, key string, value []byte) error {
	_, err := s.set(ctx, putEntry, key, value)
	return err
}

const (
	putEntry  = "INSERT INTO tarski.entries VALUES ($1, $2)" + orReplace
	orReplace = " ON CONFLICT (key) DO UPDATE SET value = excluded.value"
)

// Remove implements journal.Store.
func (s *Store) Remove(ctx context.Context, keys ...string) error {
	remove := exec("DELETE FROM tarski.entries WHERE key = ANY ($1)", column(keys, func(key string) []byte { return []byte(key) }))
	return s.commit(ctx, s.general, []statement{remove})
}

// PutUnder implements journal.Shared.
func (s *Store) PutUnder(ctx context.Context, lease journal.Lease, key string, value []byte) error {
	const put = "INSERT INTO tarski.entries SELECT $1::bytea, $2::bytea WHERE tarski.stale(ARRAY[$3::smallint], ARRAY[$4::bigint]) = '{}'"
	done, err := s.set(ctx, put+orReplace, key, value, lease.Shard, lease.Epoch)
	if err == nil && !done {
		return journal.Fenced(lease)
	}
	return err
}

// Swap implements journal.Shared.
func (s *Store) Swap(ctx context.Context, key string, old, value []byte) (bool, error) {
	if old == nil {
		return s.set(ctx, "INSERT INTO tarski.entries VALUES ($1, $2) ON CONFLICT DO NOTHING", key, value)
	}
	return s.set(ctx, "UPDATE tarski.entries SET value = $2 WHERE key = $1 AND value = $3", key, value, old)
}

// set runs a statement that takes a key, a value and perhaps more, and reports whether it set the key.
func (s *Store) set(ctx context.Context, sql, key string, value []byte, more ...any) (done bool, err error) {
	if err := journal.CheckEntry(key, value); err != nil {
		return false, err
	}
	st := exec(sql, append([]any{[]byte(key), notNull(value)}, more...)...)
	st.read = func(results pgx.BatchResults) error {
		tag, err := results.Exec()
		done = tag.RowsAffected() > 0
		return err
	}
	err = s.commit(ctx, s.general, []statement{st})
	return done && err == nil, err
}

const selectKeys = "SELECT key FROM tarski.entries WHERE key >= $1 AND key < $2 ORDER BY key"

// Keys implements journal.Store.
func (s *Store) Keys(ctx context.Context, prefix string) ([]string, error) {
	return query(ctx, s, scanName, selectKeys, []byte(prefix), beyond(prefix))
}

// FirstKey implements journal.Store.
func (s *Store) FirstKey(ctx context.Context, prefix string) (string, error) {
	keys, err := query(ctx, s, scanName, selectKeys+" LIMIT 1", []byte(prefix), beyond(prefix))
	if len(keys) == 0 {
		return "", err
	}
	return keys[0], err
}

func scanName(row pgx.CollectableRow) (string, error) {
	name, err := pgx.RowTo[[]byte](row)
	return string(name), err
}

// beyond sorts after every name that starts with prefix, since UTF-8 has no byte 0xff.
func beyond(prefix string) []byte { return append([]byte(prefix), 0xff) }
