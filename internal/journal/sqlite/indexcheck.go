package sqlite

import (
	"context"
	"database/sql"
	"fmt"

	"github.com/tarski/tarski/internal/journal"
)

// checkedRows bounds what opening spends on each table.
const checkedRows = 10_000

// checkIndexes has SQLite verify the pages of the tables in which a missing row means "new". A page
// that has lost a row passes every checksum of ours, and a lineage that looks new sends everything again.
func checkIndexes(ctx context.Context, db *sql.DB) error {
	for _, table := range []struct{ name, weight string }{
		{"schema_versions", "1"}, {"lineages", "1"}, {"entries", "1 + length(value) / 1024"},
	} {
		var rows float64
		weigh := fmt.Sprintf("SELECT total(weight) FROM (SELECT %s AS weight FROM %s LIMIT %d)", table.weight, table.name, checkedRows+1)
		if err := db.QueryRowContext(ctx, weigh).Scan(&rows); err != nil {
			return err
		}
		if rows > checkedRows {
			continue
		}
		var verdict string
		if err := db.QueryRowContext(ctx, "PRAGMA quick_check("+table.name+")").Scan(&verdict); err != nil {
			return err
		}
		if verdict != "ok" {
			return journal.Corrupt("the table %q is damaged: %q", table.name, verdict)
		}
	}
	return nil
}
