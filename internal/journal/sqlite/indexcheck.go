package sqlite

import (
	"context"
	"database/sql"
	"fmt"

	"github.com/tarski/tarski/internal/journal"
)

// checkedRows bounds what opening spends on each table. Check does the larger ones.
const checkedRows = 10_000

// checkIndexes has SQLite verify the pages of the tables that are listed, or in which a missing row means
// "none". A page that has lost a row passes every checksum of ours.
func checkIndexes(ctx context.Context, db *sql.DB) error {
	for _, table := range []struct{ name, weight string }{
		{"schema_versions", "1"}, {"lineages", "1"}, {"tombstones", "1"}, {"entries", "1 + length(value) / 1024"},
	} {
		var made bool // it may be for a migration to make
		if err := db.QueryRowContext(ctx, "SELECT count(*) FROM sqlite_schema WHERE name = ?", table.name).Scan(&made); err != nil {
			return err
		}
		if !made {
			continue
		}
		var rows float64
		weigh := fmt.Sprintf("SELECT total(weight) FROM (SELECT %s AS weight FROM %s LIMIT %d)", table.weight, table.name, checkedRows+1)
		if err := db.QueryRowContext(ctx, weigh).Scan(&rows); err != nil {
			return err
		}
		if rows > checkedRows {
			continue
		}
		if err := checkTable(ctx, db, "quick_check", table.name); err != nil {
			return err
		}
	}
	return nil
}

// wholeFile, in the place of a table, has SQLite check them all and stop at the first fault.
const wholeFile = "1"

// checkTable runs one of SQLite's checks on a table and its indexes.
func checkTable(ctx context.Context, db *sql.DB, pragma, table string) error {
	var verdict string
	if err := db.QueryRowContext(ctx, "PRAGMA "+pragma+"("+table+")").Scan(&verdict); err != nil || verdict == "ok" {
		return err
	}
	if table == wholeFile {
		return journal.Corrupt("%s", verdict)
	}
	return journal.Corrupt("the table %q is damaged: %.200q", table, verdict)
}
