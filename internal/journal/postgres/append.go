package postgres

import (
	"context"
	"encoding/json"
	"errors"
	"iter"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tarski/tarski/internal/journal"
)

// Append implements journal.Store.
func (s *Store) Append(ctx context.Context, writes []journal.Write) error {
	return s.AppendUnder(ctx, writes, nil)
}

// AppendUnder implements journal.Shared.
func (s *Store) AppendUnder(ctx context.Context, writes []journal.Write, leases []journal.Lease) error {
	if err := journal.CheckWrites(writes); err != nil {
		return err
	}
	sorted := make([]write, len(writes))
	var chunks []journal.Chunk
	for i := range writes {
		sorted[i], chunks = write{&writes[i], i}, append(chunks, writes[i].Chunks...)
	}
	// Nodes lock rows in one order, so that they do not deadlock, and neighbours share index pages.
	slices.SortFunc(sorted, func(a, b write) int { return strings.Compare(a.Lineage, b.Lineage) })
	if leases != nil {
		leases = column(sorted, func(w write) journal.Lease { return leases[w.place] })
	}
	err := s.commit(ctx, s.commits, slices.Concat([]statement{advance(sorted, leases)}, addFrames(sorted), addChunks(chunks)))
	places := movedIn(err)
	if places == nil {
		return err
	}
	slices.SortFunc(places, func(a, b int) int { return sorted[a].place - sorted[b].place })
	return &journal.ConflictError{Lineages: column(places, func(i int) string { return sorted[i].Lineage })}
}

// movedIn returns the places of the lineages that an error says were not where they were expected.
func movedIn(err error) (places []int) {
	if e, ok := errors.AsType[*pgconn.PgError](err); !ok || e.Code != headMoved || json.Unmarshal([]byte(e.Detail), &places) != nil {
		return nil
	}
	return places
}

// write knows its place among those that the caller gave.
type write struct {
	*journal.Write
	place int
}

func advance(writes []write, leases []journal.Lease) statement {
	shards, epochs := leaseColumns(leases)
	return exec("SELECT tarski.advance(tarski.stale($1, $2), $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13)", shards, epochs,
		column(writes, func(w write) []byte { return []byte(w.Lineage) }),
		column(writes, func(w write) int64 { return int64(w.Prev.Head) }),
		column(writes, func(w write) []byte { return w.Prev.Hash[:] }),
		column(writes, func(w write) int64 { return int64(w.Frame.Last) }),
		column(writes, func(w write) []byte { return w.Frame.Hash[:] }),
		column(writes, func(w write) int64 { return w.Status.Wake }),
		column(writes, func(w write) int64 { return w.Status.Time }),
		column(writes, func(w write) int64 { return int64(w.Status.Open) }),
		column(writes, func(w write) int16 { return int16(w.Status.Flags()) }),
		column(writes, func(w write) []byte { return []byte(w.Status.Program) }),
		column(writes, func(w write) int16 { return int16(journal.ShardOf(w.Lineage)) }))
}

func addFrames(writes []write) (tx []statement) {
	for part := range runs(writes, func(w write) int { return len(w.Frame.Data) }) {
		tx = append(tx, exec("SELECT tarski.add_frames($1, $2, $3, $4, $5, $6)",
			column(part, func(w write) int64 { return int64(w.Frame.First) }),
			column(part, func(w write) int64 { return int64(w.Frame.Last) }),
			column(part, func(w write) int16 { return int16(w.Frame.Version) }),
			column(part, func(w write) []byte { return []byte(w.Lineage) }),
			column(part, func(w write) []byte { return w.Frame.Hash[:] }),
			column(part, func(w write) []byte { return notNull(w.Frame.Data) })))
	}
	return tx
}

// runs cuts rows into runs of about 16 MiB, since PostgreSQL takes no message over 1 GiB.
func runs[Row any](rows []Row, size func(Row) int) iter.Seq[[]Row] {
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
