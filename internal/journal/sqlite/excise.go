package sqlite

import (
	"context"
	"encoding/hex"

	"github.com/tarski/tarski/internal/journal"
)

// DeleteDamaged implements journal.Checker.
func (s *Store) DeleteDamaged(ctx context.Context, d journal.Deletion) error {
	if err := journal.CheckDeletions([]journal.Deletion{d}); err != nil {
		return err
	}
	// To make an index anew frees its pages, and a damaged link could lead to those of a log.
	err := s.use(ctx, func() error { return s.checkPages(ctx, "quick_check", wholeFile) })
	if isCorrupt(err) {
		return classify(err).WithHint("the file's pages are damaged, so nothing was deleted: run tarski backup, and restore what it saves")
	} else if err != nil {
		return err
	}
	return s.Excise(ctx, []journal.Deletion{d})
}

// Excise is Delete for lineages that may be too damaged to look up, and heeds no Tip. It also makes
// the indexes of work and a damaged table of names anew. It reads the whole log, while commits wait.
func (s *Store) Excise(ctx context.Context, deletions []journal.Deletion) error {
	var names, encoded []string
	var buried []journal.Deletion
	for _, d := range deletions {
		encoded = append(encoded, hex.EncodeToString([]byte(d.Lineage))) // JSON would alter what is not UTF-8
		d.Lineage = journal.Legible(d.Lineage)
		names, buried = append(names, d.Lineage), append(buried, d)
	}
	excise := func() (enrolment, error) {
		const among = " IN (SELECT CAST(unhex(value) AS TEXT) FROM json_each(?))"
		for _, rows := range []string{"lineages WHERE +name", "tombstones WHERE +name", "frames WHERE lineage"} {
			if err := s.writer.exec("DELETE FROM "+rows+among, array(encoded)); err != nil {
				return enrolment{}, err
			}
		}
		if err := s.writer.bury(names, buried); err != nil {
			return enrolment{}, err
		}
		return s.enrol(names)
	}
	return s.use(ctx, func() error {
		return s.write(ctx, func() error {
			defer s.tail.stale.Store(true) // it may remember those that have gone
			err := s.writer.exec("REINDEX lineages")
			if err == nil && s.names.damaged {
				err = s.relistNames(ctx, s.names.sum)
			}
			if err == nil {
				err = s.fold()
			}
			if err != nil {
				return err
			}
			return s.enrolling(excise)
		})
	})
}
