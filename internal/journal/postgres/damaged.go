package postgres

import (
	"context"

	"github.com/tarski/tarski/internal/journal"
)

// DeleteDamaged implements journal.Checker. The summary goes first: that waits for a commit that is
// under way, and fails every later one, so no lease is needed.
func (s *Store) DeleteDamaged(ctx context.Context, d journal.Deletion) error {
	if err := journal.CheckDeletions([]journal.Deletion{d}); err != nil {
		return err
	}
	name := []byte(d.Lineage)
	return s.commit(ctx, s.general, []statement{
		exec("DELETE FROM tarski.lineages WHERE name = $1", name),
		exec("DELETE FROM tarski.frames WHERE lineage = $1", name),
		exec(`DELETE FROM tarski.entries USING unnest($1::bytea[]) AS prefix WHERE key >= prefix AND key < prefix || '\xff'::bytea`,
			column(d.Prefixes, func(prefix string) []byte { return []byte(prefix) })),
		exec("DELETE FROM tarski.tombstones WHERE name = $1", name), // it may be what is damaged
		exec("INSERT INTO tarski.tombstones VALUES ($1, $2, $3) ON CONFLICT DO NOTHING", d.Time, name, []byte(d.Actor)),
	})
}
