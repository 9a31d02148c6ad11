package postgres

import (
	"bytes"
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/tarski/tarski/internal/journal"
)

// PutChunks implements journal.Store.
func (s *Store) PutChunks(ctx context.Context, chunks []journal.Chunk, entries ...journal.Entry) error {
	if err := journal.CheckChunks(chunks, entries...); err != nil {
		return err
	}
	tx := addChunks(slices.Clone(chunks))
	for _, e := range entries {
		tx = append(tx, exec(putEntry, []byte(e.Key), notNull(e.Value)))
	}
	return s.commit(ctx, s.general, tx)
}

// addChunks writes no row for a chunk that is there, intact and of the present epoch. It reorders chunks.
func addChunks(chunks []journal.Chunk) (tx []statement) {
	const upsert = `INSERT INTO tarski.chunks AS c SELECT unnest($1::bytea[]), unnest($2::bytea[]), epoch FROM tarski.collection
		ON CONFLICT (id) DO UPDATE SET data = excluded.data, epoch = excluded.epoch WHERE c.epoch < excluded.epoch OR c.data <> excluded.data`
	if len(chunks) > 0 {
		tx = append(tx, exec("SELECT pg_advisory_xact_lock_shared("+epochLock+")"))
	}
	// A statement may touch a row only once, and nodes must lock rows in one order.
	slices.SortFunc(chunks, func(a, b journal.Chunk) int { return bytes.Compare(a.ID[:], b.ID[:]) })
	chunks = slices.CompactFunc(chunks, func(a, b journal.Chunk) bool { return a.ID == b.ID })
	for part := range runs(chunks, func(c journal.Chunk) int { return len(c.Data) }) {
		tx = append(tx, exec(upsert,
			column(part, func(c journal.Chunk) []byte { return c.ID[:] }),
			column(part, func(c journal.Chunk) []byte { return c.Data })))
	}
	return tx
}

// Chunk implements journal.Store.
func (s *Store) Chunk(ctx context.Context, id journal.Hash) ([]byte, error) {
	found, err := query(ctx, s, pgx.RowTo[[]byte], "SELECT data FROM tarski.chunks WHERE id = $1", id[:])
	if err != nil || len(found) == 0 {
		return nil, err
	}
	return found[0], nil
}

// Chunks returns up to limit chunks in order of id, from the first whose id sorts after the bytes given.
func (s *Store) Chunks(ctx context.Context, after []byte, limit int) ([]journal.Chunk, error) {
	return query(ctx, s, func(row pgx.CollectableRow) (c journal.Chunk, err error) {
		var id []byte
		err = row.Scan(&id, &c.Data)
		copy(c.ID[:], id)
		return c, err
	}, "SELECT id, data FROM tarski.chunks WHERE id > $1 ORDER BY id LIMIT $2", notNull(after), limit)
}
