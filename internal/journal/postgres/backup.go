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

func (c *copier) entries(ctx context.Context, tx pgx.Tx) error {
	var key, value []byte
	rows, _ := tx.Query(ctx, "SELECT key, value FROM tarski.entries") // the rows report the error
	_, err := pgx.ForEachRow(rows, []any{&key, &value}, func() error {
		c.unwritten = c.to.Put(ctx, string(key), value)
		return c.unwritten
	})
	return err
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
	var name, actor []byte
	var time int64
	rows, _ := tx.Query(ctx, "SELECT name, time, actor FROM tarski.tombstones") // the rows report the error
	_, err := pgx.ForEachRow(rows, []any{&name, &time, &actor}, func() error {
		c.deletions = append(c.deletions, journal.Deletion{Tombstone: journal.Tombstone{Lineage: string(name), Time: time, Actor: string(actor)}})
		return c.added(ctx, len(name))
	})
	return err
}

// frames gives each frame its lineage's last status, which is the only one that is kept.
func (c *copier) frames(ctx context.Context, tx pgx.Tx) error {
	const all = `SELECT name, head, l.hash, wake, time, open, flags, program, coalesce(version, 0), coalesce(first_head, 0), coalesce(last_head, 0), f.hash, data
		FROM tarski.lineages l LEFT JOIN LATERAL (SELECT * FROM tarski.frames WHERE lineage = name ORDER BY first_head OFFSET 0) f ON true`
	rows, _ := tx.Query(ctx, all) // the rows report the error
	defer rows.Close()
	var of journal.Summary
	var at journal.Tip
	for rows.Next() {
		var f journal.Frame
		var hash []byte
		s, err := scanSummary(widened{rows, []any{&f.Version, &f.First, &f.Last, &hash, &f.Data}})
		copy(f.Hash[:], hash)
		switch {
		case err != nil:
		case s.Name == of.Name:
			err = c.flush(ctx) // a transaction has one write for each lineage
		case at != of.Tip:
			return cutShort(of)
		default:
			of, at = s, journal.Tip{}
		}
		if err != nil {
			return err
		}
		if f.First != at.Head+1 {
			return cutShort(of)
		}
		c.writes, at = append(c.writes, journal.Write{Lineage: s.Name, Prev: at, Frame: f, Status: s.Status}), f.Tip()
		if err := c.added(ctx, len(f.Data)); err != nil {
			return err
		}
	}
	if err := rows.Err(); err != nil || at == of.Tip {
		return err
	}
	return cutShort(of)
}

func cutShort(s journal.Summary) error {
	return journal.Corrupt("lineage %q: its frames do not lead to head %d", s.Name, s.Tip.Head)
}

// widened is a row with more columns than its scanner knows of.
type widened struct {
	pgx.Rows
	more []any
}

func (w widened) Scan(into ...any) error { return w.Rows.Scan(append(into, w.more...)...) }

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
