package postgres

import (
	"context"
	"net/netip"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tarski/tarski/internal/journal"
)

var _ journal.Shared = (*Store)(nil)

// change commits a change of members or owners, after any other.
func (s *Store) change(ctx context.Context, st statement) error {
	return s.commit(ctx, s.roster, []statement{exec("SELECT pg_advisory_xact_lock(" + rosterLock + ")"), st})
}

// Join implements journal.Shared. It refuses even a node that opened the database before a move into it began.
func (s *Store) Join(ctx context.Context, note []byte) (id int64, err error) {
	join := exec(`
		WITH joined AS (
			INSERT INTO tarski.members (note) SELECT $1::bytea WHERE NOT EXISTS (SELECT FROM tarski.entries WHERE key = $2) RETURNING id
		) SELECT coalesce(max(id), 0) FROM joined`, note, []byte(ArrivingKey))
	join.read = func(results pgx.BatchResults) error { return results.QueryRow().Scan(&id) }
	if err := s.change(ctx, join); err != nil {
		return 0, err
	}
	if id == 0 {
		return 0, s.explain(ctx, arriving())
	}
	return id, nil
}

// Beat implements journal.Shared. It reads after its commit, so of two calls the later reader sees both.
func (s *Store) Beat(ctx context.Context, id, count int64, note []byte) (roster journal.Roster, err error) {
	// One statement has one snapshot.
	read := exec(`
		SELECT true, id, count, note, clock_timestamp() - beat_at, 0 FROM tarski.members
		UNION ALL SELECT false, owner, epoch, note, '0', shard FROM tarski.shards WHERE epoch > 0 ORDER BY 2`)
	read.read = func(results pgx.BatchResults) error {
		var (
			isMember   bool
			who, count int64
			note       []byte
			age        time.Duration
			shard      int
		)
		rows, _ := results.Query() // the rows report the error
		roster = journal.Roster{}
		_, err := pgx.ForEachRow(rows, []any{&isMember, &who, &count, &note, &age, &shard}, func() error {
			if isMember {
				roster.Members = append(roster.Members, journal.Member{ID: who, Count: count, Note: note, Age: age})
			} else {
				roster.Shards[shard] = journal.Shard{Owner: who, Epoch: count, Note: note}
			}
			return nil
		})
		return err
	}
	beat := exec("UPDATE tarski.members SET count = $2, note = $3, beat_at = now() WHERE id = $1 AND count < $2", id, count, note)
	pool := s.roster
	if id == 0 { // it only reads, and no lease may wait behind it
		pool = s.general
	}
	if err := s.commit(ctx, pool, []statement{beat}, read); err != nil {
		return journal.Roster{}, err
	}
	return roster, nil
}

// Each statement below locks its shards in order first, as tarski.stale does, so that none deadlocks with a commit.

// Expel implements journal.Shared.
func (s *Store) Expel(ctx context.Context, id, count int64) error {
	return s.change(ctx, exec(`
		WITH expelled AS (DELETE FROM tarski.members WHERE id = $1 AND count <= $2 RETURNING id),
		freed AS (SELECT shard FROM tarski.shards WHERE owner IN (SELECT id FROM expelled) ORDER BY shard FOR UPDATE)
		UPDATE tarski.shards SET owner = 0, epoch = epoch + 1, note = NULL WHERE shard IN (SELECT shard FROM freed)`, id, count))
}

// Claim implements journal.Shared.
func (s *Store) Claim(ctx context.Context, id int64, shards []journal.Lease) error {
	numbers, epochs := leaseColumns(shards)
	return s.change(ctx, exec(`
		WITH claimed AS (
			SELECT shard FROM tarski.shards
			WHERE owner = 0 AND (shard, epoch) IN (SELECT unnest($2::smallint[]), unnest($3::bigint[]))
				AND EXISTS (SELECT FROM tarski.members WHERE id = $1)
			ORDER BY shard FOR UPDATE
		) UPDATE tarski.shards SET owner = $1, epoch = epoch + 1, note = NULL WHERE shard IN (SELECT shard FROM claimed)`, id, numbers, epochs))
}

// Release implements journal.Shared.
func (s *Store) Release(ctx context.Context, leases []journal.Lease, notes [][]byte) error {
	numbers, epochs := leaseColumns(leases)
	return s.change(ctx, exec(`
		WITH released AS (
			SELECT shard, given.note FROM tarski.shards s
			JOIN unnest($1::smallint[], $2::bigint[], $3::bytea[]) AS given (shard, epoch, note) USING (shard, epoch)
			ORDER BY shard FOR UPDATE OF s
		) UPDATE tarski.shards s SET owner = 0, epoch = epoch + 1, note = released.note FROM released WHERE s.shard = released.shard`,
		numbers, epochs, notes))
}

func leaseColumns(leases []journal.Lease) (shards []int16, epochs []int64) {
	return column(leases, func(l journal.Lease) int16 { return int16(l.Shard) }),
		column(leases, func(l journal.Lease) int64 { return l.Epoch })
}

// LocalIP implements journal.Shared.
func (s *Store) LocalIP() netip.Addr {
	if ip := s.localIP.Load(); ip != nil {
		return *ip
	}
	return netip.AddrFrom4([4]byte{127, 0, 0, 1})
}
