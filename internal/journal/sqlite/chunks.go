package sqlite

import (
	"context"
	"database/sql"

	"github.com/tarski/tarski/internal/journal"
)

// PutChunks implements journal.Store.
func (s *Store) PutChunks(ctx context.Context, chunks []journal.Chunk, entries ...journal.Entry) error {
	if err := journal.CheckChunks(chunks, entries...); err != nil {
		return err
	}
	return s.change(ctx, func(w *writer) error {
		for _, e := range entries {
			if err := w.put(e); err != nil {
				return err
			}
		}
		return w.insertChunks(chunks)
	})
}

// insertChunks writes no page for a chunk that is there and intact.
func (w *writer) insertChunks(chunks []journal.Chunk) error {
	const upsert = "INSERT INTO chunks VALUES (?, ?) ON CONFLICT DO UPDATE SET data = excluded.data WHERE data != excluded.data"
	for i := range chunks {
		if w.spared != nil {
			w.spared[chunks[i].ID] = true
		}
		if err := w.exec(upsert, chunks[i].ID[:], chunks[i].Data); err != nil {
			return err
		}
	}
	return nil
}

// Chunk implements journal.Store.
func (s *Store) Chunk(ctx context.Context, id journal.Hash) (data []byte, err error) {
	err = s.use(ctx, func() error {
		return each(s.readers.chunk, []any{id[:]}, func(rows *sql.Rows) (bool, error) { return false, scan(rows, &data) })
	})
	return data, err
}

// Chunks returns up to limit chunks in order of id, from the first whose id sorts after the bytes given.
func (s *Store) Chunks(ctx context.Context, after []byte, limit int) (chunks []journal.Chunk, err error) {
	err = s.use(ctx, func() error {
		return each(s.readers.chunks, []any{blob(after)}, func(rows *sql.Rows) (bool, error) {
			var c journal.Chunk
			var id sql.RawBytes
			err := scan(rows, &id, &c.Data)
			copy(c.ID[:], id)
			chunks = append(chunks, c)
			return len(chunks) < limit, err
		})
	})
	return chunks, err
}
