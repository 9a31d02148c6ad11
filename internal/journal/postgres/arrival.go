package postgres

import (
	"context"
	"iter"

	"github.com/jackc/pgx/v5"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/journal"
)

// ArrivingKey is there from Receive until Activate, while the contents may still be in use where they came
// from. Its value names that source.
const ArrivingKey = "arriving"

func (s *Store) refuseArriving(ctx context.Context) error {
	source, err := s.Get(ctx, ArrivingKey)
	if source != nil {
		return s.explain(ctx, arriving())
	}
	return err
}

func arriving() *diag.Error {
	return diag.New("store.move.unfinished", "a store is being moved into this database, or its move was interrupted").
		WithClass(diag.Unavailable).WithHint("let `tarski store move` finish, or run it again")
}

// Receive copies a store, which must not change meanwhile, in one transaction. The database must be empty, or
// hold an earlier copy of the same source that was never activated. No node can use it until Activate.
func (s *Store) Receive(ctx context.Context, from journal.Whole, source string) error {
	return s.fill(ctx, from, func(conn *pgx.Conn) error { return vacate(ctx, conn, source) })
}

// fill empties the database by the given means, and copies a store into it, in one transaction.
func (s *Store) fill(ctx context.Context, from journal.Whole, empty func(*pgx.Conn) error) error {
	var unread error
	err := s.use(ctx, s.general, func(conn *pgx.Conn) error {
		// After a failure the pool drops the connection, and the transaction with it.
		if _, err := conn.Exec(ctx, begin+"; SET LOCAL statement_timeout = 0; "+durably); err != nil {
			return err
		}
		if err := empty(conn); err != nil {
			return err
		}
		for table, rows := range tablesOf(ctx, from) {
			next, stop := iter.Pull2(rows.all)
			_, err := conn.CopyFrom(ctx, pgx.Identifier{"tarski", table}, rows.columns, pgx.CopyFromFunc(func() (row []any, _ error) {
				row, unread, _ = next()
				return row, unread
			}))
			if stop(); err != nil {
				return err
			}
		}
		_, err := conn.Exec(ctx, "COMMIT")
		return err
	})
	if unread != nil {
		return unread // the driver passes on only its text
	}
	return err
}

const tables = "tarski.entries, tarski.lineages, tarski.frames, tarski.chunks, tarski.tombstones, tarski.members"

// vacate leaves nothing but the mark of an arrival from source, or refuses if that would lose anything.
func vacate(ctx context.Context, conn *pgx.Conn, source string) error {
	const isFree = `SELECT EXISTS (SELECT FROM tarski.entries WHERE key = $1 AND value = $2) OR NOT EXISTS (
		SELECT FROM tarski.entries UNION ALL SELECT FROM tarski.lineages UNION ALL SELECT FROM tarski.chunks
		UNION ALL SELECT FROM tarski.tombstones UNION ALL SELECT FROM tarski.members)`
	check := func() error {
		var free bool
		if err := conn.QueryRow(ctx, isFree, []byte(ArrivingKey), []byte(source)).Scan(&free); err != nil || free {
			return err
		}
		return diag.New("store.move.not_empty", "the database already holds a store").WithClass(diag.Conflict).
			WithHint("move to a database that tarski has not used; this one was left as it is")
	}
	// Checking before the lock too spares a cluster that was named by mistake from waiting for it.
	if err := check(); err != nil {
		return err
	}
	if _, err := conn.Exec(ctx, "LOCK TABLE "+tables); err != nil {
		return err
	}
	if err := check(); err != nil {
		return err
	}
	if _, err := conn.Exec(ctx, "TRUNCATE "+tables); err != nil {
		return err
	}
	_, err := conn.Exec(ctx, "INSERT INTO tarski.entries VALUES ($1, $2)", []byte(ArrivingKey), []byte(source))
	return err
}

// Activate lets nodes use what Receive has copied.
func (s *Store) Activate(ctx context.Context) error {
	return s.commit(ctx, s.general, []statement{exec("DELETE FROM tarski.entries WHERE key = $1", []byte(ArrivingKey))})
}

type tableRows struct {
	columns []string
	all     iter.Seq2[[]any, error]
}

// tablesOf returns the rows that stand for a store's contents. Frames are verified as they are read.
func tablesOf(ctx context.Context, from journal.Whole) map[string]tableRows {
	lineages := journal.AllLineages(ctx, from, journal.Query{})
	frames := func(yield func([]any, error) bool) {
		for s, err := range lineages {
			if err != nil {
				yield(nil, err)
				return
			}
			for f, err := range journal.Read(ctx, from, s) {
				if !yield([]any{[]byte(s.Name), int64(f.First), int64(f.Last), int16(f.Version), f.Hash[:], notNull(f.Data)}, err) {
					return
				}
			}
		}
	}
	return map[string]tableRows{
		"frames": {[]string{"lineage", "first_head", "last_head", "version", "hash", "data"}, frames},
		"lineages": {[]string{"name", "head", "hash", "wake", "time", "open", "flags", "program", "shard", "sum"}, rowsOf(lineages, func(s journal.Summary) []any {
			r := storedOf(s)
			return []any{r.name, r.head, r.hash, r.wake, r.time, r.open, r.flags, r.program, r.shard, r.checksum()}
		})},
		"tombstones": {[]string{"name", "time", "actor"}, rowsOf(journal.AllTombstones(ctx, from), func(t journal.Tombstone) []any {
			return []any{[]byte(t.Lineage), t.Time, []byte(t.Actor)}
		})},
		"entries": {[]string{"key", "value"}, rowsOf(journal.AllEntries(ctx, from), func(e journal.Entry) []any { return []any{[]byte(e.Key), e.Value} })},
		"chunks":  {[]string{"id", "data"}, rowsOf(journal.AllChunks(ctx, from), func(c journal.Chunk) []any { return []any{c.ID[:], c.Data} })},
	}
}

func rowsOf[T any](items iter.Seq2[T, error], row func(T) []any) iter.Seq2[[]any, error] {
	return func(yield func([]any, error) bool) {
		for item, err := range items {
			if !yield(row(item), err) {
				return
			}
		}
	}
}
