package postgres

import (
	"bytes"
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/tarski/tarski/internal/journal"
)

// PutChunks implements journal.Store.
func (s *Store) PutChunks(ctx context.Context, chunks []journal.Chunk) error {
	if err := journal.CheckChunks(chunks); err != nil {
		return err
	}
	tx := transaction()
	queueChunks(tx, slices.Clone(chunks))
	return s.commit(ctx, s.general, tx)
}

// queueChunks writes no row for a chunk that is there and intact. It reorders chunks.
func queueChunks(tx *pgx.Batch, chunks []journal.Chunk) {
	const upsert = `INSERT INTO tarski.chunks AS c SELECT unnest($1::bytea[]), unnest($2::bytea[])
		ON CONFLICT (id) DO UPDATE SET data = excluded.data WHERE c.data <> excluded.data`
	// A statement may touch a row only once, and nodes must lock rows in one order.
	slices.SortFunc(chunks, func(a, b journal.Chunk) int { return bytes.Compare(a.ID[:], b.ID[:]) })
	chunks = slices.CompactFunc(chunks, func(a, b journal.Chunk) bool { return a.ID == b.ID })
	for part := range statements(chunks, func(c journal.Chunk) int { return len(c.Data) }) {
		tx.Queue(upsert,
			column(part, func(c journal.Chunk) []byte { return c.ID[:] }),
			column(part, func(c journal.Chunk) []byte { return c.Data }))
	}
}

// Chunk implements journal.Store.
func (s *Store) Chunk(ctx context.Context, id journal.Hash) ([]byte, error) {
	return s.value(ctx, "SELECT data FROM tarski.chunks WHERE id = $1", id[:])
}
