package postgres

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

// Advisory locks, each under "Trsk" as its first key.
const (
	migrationLock = "1416786795, 1"
	// rosterLock puts changes of members and owners in one order.
	rosterLock = "1416786795, 2"
	// writerMark is shared by every transaction that commit sends. It only tells them from other programs'.
	writerMark = "1416786795, 3"
	// epochLock is shared by the transactions that store chunks, and keeps a collection from beginning under them.
	epochLock = "1416786795, 4"
)

// Whatever the defaults of the server and the role, a transaction sees the writes that it waits for, and
// its commit waits for the disk and for the synchronous standbys.
const (
	begin   = "BEGIN ISOLATION LEVEL READ COMMITTED"
	durably = "SELECT set_config('synchronous_commit', CASE current_setting('synchronous_commit') WHEN 'remote_apply' THEN 'remote_apply' ELSE 'on' END, true)"
)

// evict ends the transactions of nodes that froze or were cut off halfway through sending one. No timeout
// of PostgreSQL before 17 covers that, so they would keep their locks for as long as their sockets last.
const evict = `
	SELECT pg_terminate_backend(pid) FROM pg_locks JOIN pg_stat_activity USING (pid)
	WHERE locktype = 'advisory' AND (classid::bigint, objid::bigint) = (` + writerMark + `) AND objsubid = 2
		AND datname = current_database() AND usename = session_user
		AND wait_event = 'ClientRead' AND state_change < now() - interval '1 second'`

// unreplicated is the key under which a connection keeps a warning from noteUnreplicated.
const unreplicated = "unreplicated"

// noteUnreplicated catches the warning with which PostgreSQL reports success when someone has cancelled a
// commit's wait for the standbys. A failover could lose that commit, so nothing may act on it.
func noteUnreplicated(conn *pgconn.PgConn, notice *pgconn.Notice) {
	if notice.Routine == "SyncRepWaitForLSN" {
		conn.CustomData()[unreplicated] = errors.New(notice.Message)
	}
}

// statement is one of a transaction.
type statement struct {
	sql  string
	args []any
	// read, if set, is given its result.
	read func(pgx.BatchResults) error
}

func exec(sql string, args ...any) statement { return statement{sql: sql, args: args} }

// commit runs statements as one transaction, and then any reads, all in one round trip. If another
// transaction is in the way for long, it evicts those that have stalled and tries again.
func (s *Store) commit(ctx context.Context, pool *pgxpool.Pool, tx []statement, reads ...statement) error {
	return s.use(ctx, pool, func(conn *pgx.Conn) error {
		for started := time.Now(); ; {
			err := conn.SendBatch(ctx, batch(tx, reads)).Close()
			if _, refused := errors.AsType[*pgconn.PgError](err); !refused {
				return err
			}
			_, _ = conn.Exec(ctx, "ROLLBACK") // if this fails, the pool drops the connection
			if sqlState(err) != lockTimeout || time.Since(started) > s.timeout {
				return err
			}
			if _, err := conn.Exec(ctx, evict); err != nil {
				return err
			}
		}
	})
}

func batch(tx, reads []statement) *pgx.Batch {
	b := &pgx.Batch{}
	queue := func(statements ...statement) {
		for _, st := range statements {
			b.Queue(st.sql, st.args...).Fn = st.read
		}
	}
	queue(exec(begin), exec(durably+", set_config('lock_timeout', '250ms', true), pg_advisory_xact_lock_shared("+writerMark+")"))
	queue(tx...)
	queue(exec("COMMIT"))
	queue(reads...)
	return b
}
