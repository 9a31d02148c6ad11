package postgres

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/journal"
)

// A copy writes this much at a time, and one row more.
const (
	copyBytes = 1 << 20
	copyRows  = 1024
)

// CopyTo fills an empty store with the database as it is at one moment. It blocks no commit.
// A lineage that is damaged is damaged in the copy too, and the others are whole.
func (s *Store) CopyTo(ctx context.Context, to journal.Store) error {
	c := copier{to: to}
	err := s.use(ctx, s.general, func(conn *pgx.Conn) error {
		return pgx.BeginTxFunc(ctx, conn, pgx.TxOptions{IsoLevel: pgx.RepeatableRead, AccessMode: pgx.ReadOnly}, func(tx pgx.Tx) error {
			if _, err := tx.Exec(ctx, "SET LOCAL statement_timeout = 0; SET LOCAL enable_sort = off"); err != nil {
				return err
			}
			for _, table := range []func(context.Context, pgx.Tx) error{c.entries, c.chunks, c.tombstones, c.frames} {
				if err := table(ctx, tx); err != nil {
					return err
				}
			}
			return c.flush(ctx)
		})
	})
	if c.unwritten != nil {
		return c.unwritten // it is not the database's
	}
	return err
}

type copier struct {
	to        journal.Store
	writes    []journal.Write
	pieces    []journal.Chunk
	deletions []journal.Deletion
	size      int
	unwritten error
}

func (c *copier) flush(ctx context.Context) error {
	if len(c.pieces) > 0 {
		c.unwritten = c.to.PutChunks(ctx, c.pieces)
	}
	if c.unwritten == nil && len(c.deletions) > 0 {
		c.unwritten = c.to.Delete(ctx, c.deletions)
	}
	if c.unwritten == nil {
		c.unwritten = c.to.Append(ctx, c.writes)
	}
	c.writes, c.pieces, c.deletions, c.size = nil, nil, nil, 0
	return c.unwritten
}

func (c *copier) added(ctx context.Context, size int) error {
	if c.size += size + copyBytes/copyRows; c.size < copyBytes {
		return nil
	}
	return c.flush(ctx)
}

// each calls visit on every row that sql selects.
func each[T any](ctx context.Context, tx pgx.Tx, sql string, scan pgx.RowToFunc[T], visit func(T) error) error {
	rows, _ := tx.Query(ctx, sql) // the rows report the error
	defer rows.Close()
	for rows.Next() {
		item, err := scan(rows)
		if err == nil {
			err = visit(item)
		}
		if err != nil {
			return err
		}
	}
	return rows.Err()
}

func (c *copier) entries(ctx context.Context, tx pgx.Tx) error {
	return each(ctx, tx, selectEntries, scanEntry, func(e journal.Entry) error {
		c.unwritten = c.to.Put(ctx, e.Key, e.Value)
		return c.unwritten
	})
}

func (c *copier) chunks(ctx context.Context, tx pgx.Tx) error {
	var id, data []byte
	rows, _ := tx.Query(ctx, "SELECT id, data FROM tarski.chunks") // the rows report the error
	_, err := pgx.ForEachRow(rows, []any{&id, &data}, func() error {
		chunk := journal.Chunk{Data: slices.Clone(data)}
		copy(chunk.ID[:], id)
		c.pieces = append(c.pieces, chunk)
		return c.added(ctx, len(data))
	})
	return err
}

func (c *copier) tombstones(ctx context.Context, tx pgx.Tx) error {
	return each(ctx, tx, selectTombstones, scanTombstone, func(t journal.Tombstone) error {
		c.deletions = append(c.deletions, journal.Deletion{Tombstone: t})
		return c.added(ctx, len(t.Lineage))
	})
}

// framed is a frame with its lineage's summary. The frame is zero if the lineage has none.
type framed struct {
	row
	frame journal.Frame
}

func scanFramed(from pgx.CollectableRow) (r framed, err error) {
	var version, first, last int64
	var hash []byte
	r.row, err = scanRow(widened{from, []any{&version, &first, &last, &hash, &r.frame.Data}})
	r.frame.Version, r.frame.First, r.frame.Last = uint8(version), uint64(first), uint64(last)
	copy(r.frame.Hash[:], hash)
	return r, err
}

// frames gives each frame its lineage's last status, which is the only one that is kept.
func (c *copier) frames(ctx context.Context, tx pgx.Tx) error {
	const all = `SELECT name, head, l.hash, wake, time, open, flags, program, shard, sum,
		coalesce(version, 0), coalesce(first_head, 0), coalesce(last_head, 0), f.hash, data
		FROM tarski.lineages l LEFT JOIN LATERAL (SELECT * FROM tarski.frames WHERE lineage = name ORDER BY first_head OFFSET 0) f ON true`
	var of row
	var at journal.Tip
	broken := map[string]bool{}
	end := func() {
		if of.fault != nil || at != of.Tip {
			broken[of.Name] = true
		}
	}
	err := each(ctx, tx, all, scanFramed, func(r framed) error {
		f := r.frame
		if r.Name != of.Name || r.Tip != of.Tip {
			end()
			of, at = r.row, journal.Tip{}
		}
		if r.fault != nil || broken[r.Name] || f.First != at.Head+1 || f.Last < f.First || f.Last > of.Tip.Head {
			broken[r.Name] = true
			return nil //nolint:nilerr // the fault is one lineage's, and spoil passes it on
		}
		if at.Head > 0 { // a transaction has one write for each lineage
			if err := c.flush(ctx); err != nil {
				return err
			}
		}
		c.writes, at = append(c.writes, journal.Write{Lineage: r.Name, Prev: at, Frame: f, Status: r.Status}), f.Tip()
		return c.added(ctx, len(f.Data))
	})
	if end(); err != nil {
		return err
	}
	const unsummarised = "SELECT DISTINCT lineage FROM tarski.frames WHERE NOT EXISTS (SELECT FROM tarski.lineages WHERE name = lineage)"
	err = each(ctx, tx, unsummarised, scanName, func(name string) error {
		broken[name] = true
		return nil
	})
	for name := range broken {
		if err == nil {
			err = c.spoil(ctx, journal.Legible(name))
		}
	}
	return err
}

// spoil ends a lineage's copy with a frame that fails its hash. So what is damaged here is damaged there, and
// not taken for shorter or for new.
func (c *copier) spoil(ctx context.Context, name string) error {
	if err := c.flush(ctx); err != nil {
		return err
	}
	copied, err := c.to.Lineage(ctx, name)
	if err != nil {
		c.unwritten = err
		return err
	}
	next := copied.Tip.Head + 1
	c.writes = append(c.writes, journal.Write{Lineage: name, Prev: copied.Tip, Frame: journal.Frame{First: next, Last: next}})
	return nil
}

// widened is a row with more columns than its scanner knows of.
type widened struct {
	pgx.CollectableRow
	more []any
}

func (w widened) Scan(into ...any) error { return w.CollectableRow.Scan(append(into, w.more...)...) }

// Replace gives the database the contents of a store in place of its own, in one transaction.
// It expels the members that are given as dead, and refuses if there are others.
func (s *Store) Replace(ctx context.Context, from journal.Whole, dead []journal.Member) error {
	for _, m := range dead {
		if err := s.Expel(ctx, m.ID, m.Count); err != nil {
			return err
		}
	}
	return s.fill(ctx, from, func(conn *pgx.Conn) error {
		// No node joins until the transaction has ended.
		if _, err := conn.Exec(ctx, "SELECT pg_advisory_xact_lock("+rosterLock+")"); err != nil {
			return err
		}
		var members int
		if err := conn.QueryRow(ctx, "SELECT count(*) FROM tarski.members").Scan(&members); err != nil {
			return err
		}
		if members > 0 {
			return InUse(members)
		}
		// A shard's note says how far the contents that go had been brought up to date.
		_, err := conn.Exec(ctx, "TRUNCATE "+tables+"; UPDATE tarski.shards SET note = NULL")
		return err
	})
}

// InUse returns the error for a restore into a database that so many other nodes have open.
func InUse(nodes int) *diag.Error {
	return diag.New("store.restore.in_use", "the database is open in %d other node(s), and was left as it is", nodes).WithClass(diag.Conflict).
		WithHint("stop every node and restore again, or stop all but one and name that one with --server; tarski cluster status lists them")
}
