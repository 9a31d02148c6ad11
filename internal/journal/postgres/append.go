package postgres

import (
	"context"
	"encoding/json"
	"errors"
	"iter"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tarski/tarski/internal/journal"
)

// Append implements journal.Store.
func (s *Store) Append(ctx context.Context, writes []journal.Write) error {
	if err := journal.CheckWrites(writes); err != nil {
		return err
	}
	// Nodes lock rows in one order, so that they do not deadlock, and neighbours share index pages.
	sorted := make([]*journal.Write, len(writes))
	var chunks []journal.Chunk
	for i := range writes {
		sorted[i], chunks = &writes[i], append(chunks, writes[i].Chunks...)
	}
	slices.SortFunc(sorted, func(a, b *journal.Write) int { return strings.Compare(a.Lineage, b.Lineage) })

	tx := transaction()
	queueSummaries(tx, sorted)
	queueFrames(tx, sorted)
	queueChunks(tx, chunks)
	err := s.commit(ctx, s.urgent, tx)
	if moved := named(err, headMoved, sorted); moved != nil {
		conflict := &journal.ConflictError{}
		for i := range writes {
			if moved[writes[i].Lineage] {
				conflict.Lineages = append(conflict.Lineages, writes[i].Lineage)
			}
		}
		return conflict
	}
	return err
}

// named returns the lineages whose places among writes an error of this state lists.
func named(err error, state string, writes []*journal.Write) map[string]bool {
	var places []int
	if e, ok := errors.AsType[*pgconn.PgError](err); !ok || e.Code != state || json.Unmarshal([]byte(e.Detail), &places) != nil {
		return nil
	}
	names := map[string]bool{}
	for _, place := range places {
		names[writes[place].Lineage] = true
	}
	return names
}

func queueSummaries(tx *pgx.Batch, writes []*journal.Write) {
	type write = *journal.Write
	tx.Queue("SELECT tarski.advance($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)",
		column(writes, func(w write) []byte { return []byte(w.Lineage) }),
		column(writes, func(w write) int64 { return int64(w.Prev.Head) }),
		column(writes, func(w write) []byte { return w.Prev.Hash[:] }),
		column(writes, func(w write) int64 { return int64(w.Frame.Last) }),
		column(writes, func(w write) []byte { return w.Frame.Hash[:] }),
		column(writes, func(w write) int64 { return w.Status.Wake }),
		column(writes, func(w write) int64 { return w.Status.Time }),
		column(writes, func(w write) int64 { return int64(w.Status.Open) }),
		column(writes, func(w write) int16 { return int16(w.Status.Flags()) }),
		column(writes, func(w write) []byte { return []byte(w.Status.Program) }))
}

func queueFrames(tx *pgx.Batch, writes []*journal.Write) {
	type write = *journal.Write
	for part := range statements(writes, func(w write) int { return len(w.Frame.Data) }) {
		tx.Queue("SELECT tarski.add_frames($1, $2, $3, $4, $5, $6)",
			column(part, func(w write) int64 { return int64(w.Frame.First) }),
			column(part, func(w write) int64 { return int64(w.Frame.Last) }),
			column(part, func(w write) int16 { return int16(w.Frame.Version) }),
			column(part, func(w write) []byte { return []byte(w.Lineage) }),
			column(part, func(w write) []byte { return w.Frame.Hash[:] }),
			column(part, func(w write) []byte { return notNull(w.Frame.Data) }))
	}
}

// column returns one field of every row, to be sent as an array.
func column[Row, Field any](rows []Row, field func(Row) Field) []Field {
	fields := make([]Field, len(rows))
	for i, row := range rows {
		fields[i] = field(row)
	}
	return fields
}

// statements cuts rows into runs of about 16 MiB, since PostgreSQL takes no message over 1 GiB.
func statements[Row any](rows []Row, size func(Row) int) iter.Seq[[]Row] {
	return func(yield func([]Row) bool) {
		from, bytes := 0, 0
		for i, row := range rows {
			if bytes += size(row); bytes >= 16<<20 || i == len(rows)-1 {
				if !yield(rows[from : i+1]) {
					return
				}
				from, bytes = i+1, 0
			}
		}
	}
}

// notNull keeps the driver from taking no bytes for NULL.
func notNull(b []byte) []byte {
	if b == nil {
		return []byte{}
	}
	return b
}
