package sqlite

import (
	"context"
	"database/sql"
	"strings"

	"github.com/tarski/tarski/internal/journal"
)

// Get implements journal.Store.
func (s *Store) Get(ctx context.Context, key string) ([]byte, error) {
	var value []byte
	err := s.use(ctx, func() error {
		var sums summer
		err := each(s.readers.value, []any{key}, func(rows *sql.Rows) (bool, error) {
			var sum int64
			if err := scan(rows, &sum, &value); err != nil {
				return false, err
			}
			if value = blob(value); sum != sums.sum(key, nil, value) {
				return false, journal.Corrupt("the value of %q fails its checksum", key)
			}
			return false, nil
		})
		if err != nil || value != nil {
			return err
		}
		return each(s.readers.keysAround, []any{key}, func(rows *sql.Rows) (bool, error) {
			_, err := scanKey(rows, &sums)
			return true, err
		})
	})
	if err != nil {
		return nil, err
	}
	return value, nil
}

// Put implements journal.Store.
func (s *Store) Put(ctx context.Context, key string, value []byte) error {
	return s.PutChunks(ctx, nil, journal.Entry{Key: key, Value: value})
}

func (w *writer) put(e journal.Entry) error {
	return w.exec("INSERT OR REPLACE INTO entries VALUES (?, ?, ?, ?)", e.Key, w.summer.sum(e.Key, nil), w.summer.sum(e.Key, nil, e.Value), blob(e.Value))
}

// Remove implements journal.Store.
func (s *Store) Remove(ctx context.Context, keys ...string) error {
	return s.change(ctx, func(w *writer) error {
		for _, key := range keys {
			if err := w.exec("DELETE FROM entries WHERE key = ?", key); err != nil {
				return err
			}
		}
		return nil
	})
}

// Keys implements journal.Store.
func (s *Store) Keys(ctx context.Context, prefix string) ([]string, error) {
	var keys []string
	err := s.eachKey(ctx, prefix, func(key string) bool {
		keys = append(keys, key)
		return true
	})
	if err != nil {
		return nil, err
	}
	return keys, nil
}

// FirstKey implements journal.Store.
func (s *Store) FirstKey(ctx context.Context, prefix string) (first string, err error) {
	err = s.eachKey(ctx, prefix, func(key string) bool {
		first = key
		return false
	})
	return first, err
}

func (s *Store) eachKey(ctx context.Context, prefix string, visit func(key string) (more bool)) error {
	return s.use(ctx, func() error {
		var sums summer
		return each(s.readers.keys, []any{prefix}, func(rows *sql.Rows) (bool, error) {
			key, err := scanKey(rows, &sums)
			if err != nil || !strings.HasPrefix(key, prefix) {
				return false, err
			}
			return visit(key), ctx.Err()
		})
	})
}

func scanKey(rows *sql.Rows, sums *summer) (key string, err error) {
	var sum int64
	if err := scan(rows, &key, &sum); err != nil {
		return "", err
	}
	if sum != sums.sum(key, nil) {
		return "", journal.Corrupt("the key %q fails its checksum", key)
	}
	return key, nil
}
