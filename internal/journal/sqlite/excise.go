package sqlite

import (
	"context"
	"encoding/hex"

	"github.com/tarski/tarski/internal/journal"
)

// Excise is Delete for lineages that may be too damaged to look up, and heeds no Tip. It also makes
// the indexes of work anew. It reads the whole log, and is meant for a draft that nothing else uses.
func (s *Store) Excise(ctx context.Context, deletions []journal.Deletion) error {
	var names, encoded []string
	var buried []journal.Deletion
	for _, d := range deletions {
		encoded = append(encoded, hex.EncodeToString([]byte(d.Lineage))) // JSON would alter what is not UTF-8
		d.Lineage = journal.Legible(d.Lineage)
		names, buried = append(names, d.Lineage), append(buried, d)
	}
	return s.change(ctx, func(w *writer) error {
		s.tail.stale.Store(true)
		s.names.add(names...)
		if err := w.exec("REINDEX lineages"); err != nil {
			return err
		}
		if err := s.index(nil); err != nil {
			return err
		}
		const among = " IN (SELECT CAST(unhex(value) AS TEXT) FROM json_each(?))"
		for _, rows := range []string{"lineages WHERE +name", "frames WHERE lineage"} {
			if err := w.exec("DELETE FROM "+rows+among, array(encoded)); err != nil {
				return err
			}
		}
		return w.bury(names, buried)
	})
}
