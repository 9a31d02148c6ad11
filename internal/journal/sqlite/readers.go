package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/tarski/tarski/internal/journal"
)

// readers is the pool of connections that read, with every query that they run.
type readers struct {
	db *sql.DB

	indexed, tail, nameBlock *sql.Stmt
	lineage, lineagesNamed   *sql.Stmt
	lineages                 [journal.Waking + 1]*sql.Stmt
	stretch, stretchStart    *sql.Stmt
	frameNear, framesBetween *sql.Stmt
	value, keys, keysAround  *sql.Stmt
	chunk, chunks, chunkIDs  *sql.Stmt
	tombstone, tombstones    *sql.Stmt
}

func openReaders(ctx context.Context, file string) (*readers, error) {
	const connections = 4
	db, err := connect(file, "cache_size=-256", "query_only=ON")
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(connections)
	db.SetMaxIdleConns(connections)
	db.SetConnMaxIdleTime(time.Minute)

	r := &readers{db: db}
	queries := map[**sql.Stmt]string{
		&r.indexed: "SELECT frame, sum, names_sum FROM indexed",
		&r.tail:    "SELECT id, lineage, last_head, hash, status, sum FROM frames WHERE id > ? ORDER BY id",

		&r.nameBlock: "SELECT hashes FROM name_blocks WHERE id = ?",

		&r.lineage:       summaries("", "name = ?"),
		&r.lineagesNamed: summaries("", "name IN (SELECT value FROM json_each(?))"),

		&r.lineages[journal.All]:       summaries("", "name >= ? ORDER BY name"),
		&r.lineages[journal.Active]:    flagged("lineages_active", journal.FlagActive),
		&r.lineages[journal.Open]:      flagged("lineages_open", journal.FlagOpen),
		&r.lineages[journal.Attention]: flagged("lineages_attention", journal.FlagAttention),
		&r.lineages[journal.Waking]:    summaries("INDEXED BY lineages_waking", "wake != 0 AND name >= ? ORDER BY wake, name"),

		&r.stretch:       stretch + "SELECT prev, version, first_head, last_head, hash, iif(head > ?2, data, NULL) FROM back CROSS JOIN frames USING (id)",
		&r.stretchStart:  stretch + "SELECT min(iif(head > ?2, earlier, 0)) FROM back",
		&r.frameNear:     "SELECT id, last_head FROM frames WHERE id BETWEEN ? AND ? AND lineage = ? ORDER BY id LIMIT 1",
		&r.framesBetween: "SELECT id, prev, version, first_head, last_head, hash, data FROM frames WHERE id > ? AND id <= ? AND lineage = ? ORDER BY id",

		&r.value:      "SELECT value_sum, value FROM entries WHERE key = ?",
		&r.keys:       "SELECT key, key_sum FROM entries WHERE key >= ? ORDER BY key",
		&r.keysAround: keysAround,

		&r.tombstones: "SELECT " + tombstoneColumns + " FROM tombstones WHERE name > ? ORDER BY name",
		&r.tombstone:  "SELECT " + tombstoneColumns + " FROM tombstones WHERE name = ?",

		&r.chunkIDs: "SELECT id FROM chunks WHERE id > ? ORDER BY id",
		&r.chunks:   "SELECT id, data FROM chunks WHERE id > ? ORDER BY id",
		&r.chunk:    "SELECT data FROM chunks WHERE id = ?",
	}
	for statement, query := range queries {
		if *statement, err = db.PrepareContext(ctx, query); err != nil {
			return nil, errors.Join(err, db.Close())
		}
	}
	return r, nil
}

// summaries selects rows of lineages, each with the summary in its frame. The join is outer so that a lost frame shows.
func summaries(index, where string) string {
	return "SELECT " + indexColumns + ", last_head, hash, status, f.sum FROM lineages l " + index +
		" LEFT JOIN frames f ON id = frame WHERE " + where
}

func flagged(index string, flag int) string {
	return summaries("INDEXED BY "+index, fmt.Sprintf("flags & %d AND name >= ? ORDER BY name", flag))
}

// keysAround selects the row on each side of a key that was not found. A row whose key is damaged looks
// absent, but the search for it ends beside it, where its checksum gives it away.
const keysAround = `
	SELECT * FROM (SELECT key, key_sum FROM entries WHERE key >= ?1 ORDER BY key LIMIT 1) UNION ALL
	SELECT * FROM (SELECT key, key_sum FROM entries WHERE key < ?1 ORDER BY key DESC LIMIT 1)`

// stretch follows a lineage back from a frame for about 1 MiB, or 4,096 frames if they are small.
// It ends with the first frame that has nothing after a given head. A link that does not point back is not
// followed, so damage cannot make it loop.
const stretch = `
	WITH RECURSIVE back(id, earlier, head, size) AS (
		SELECT id, prev, last_head, 256 + length(data) FROM frames WHERE id = ?1
		UNION ALL
		SELECT f.id, f.prev, f.last_head, size + 256 + length(f.data) FROM back CROSS JOIN frames f ON f.id = earlier
		WHERE size < 1048576 AND earlier < back.id AND head > ?2
	) `
