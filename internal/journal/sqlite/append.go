package sqlite

import (
	"context"

	"github.com/tarski/tarski/internal/journal"
)

// Append implements journal.Store.
func (s *Store) Append(ctx context.Context, writes []journal.Write) error {
	if err := journal.CheckWrites(writes); err != nil {
		return err
	}
	return s.use(ctx, func() error {
		return s.write(ctx, func() error { return s.append(writes) })
	})
}

func (s *Store) append(writes []journal.Write) error {
	prevs, err := s.previous(writes)
	if err != nil || len(writes) == 0 {
		return err
	}
	var fresh enrolment
	reindex := s.tail.full(len(writes))
	transact := s.writer.transact
	if len(writes) == 1 && len(writes[0].Chunks) == 0 && !reindex {
		transact = s.writer.autocommit
	}
	err = transact(func() (err error) {
		for i := range writes {
			if err := s.writer.insertChunks(writes[i].Chunks); err != nil {
				return err
			}
		}
		if err := s.insertFrames(writes, prevs); err != nil || !reindex {
			return err
		}
		fresh, err = s.index(writes)
		return err
	})
	if err != nil {
		s.tail.stale.Store(true) // only the file knows whether it landed
		return err
	}
	if reindex {
		s.names.enrolled(fresh)
	}
	s.tail.extend(writes, reindex)
	return nil
}

// previous returns the id of the frame that each write follows, or a conflict. The store lock
// and s.writing keep the answer true until the commit.
func (s *Store) previous(writes []journal.Write) ([]int64, error) {
	prevs := make([]int64, len(writes))
	var moved []string
	for i := range writes {
		frame, there, err := s.frameAt(writes[i].Lineage, writes[i].Prev)
		if err != nil {
			return nil, err
		}
		if prevs[i] = frame; !there {
			moved = append(moved, writes[i].Lineage)
		}
	}
	if moved != nil {
		return nil, &journal.ConflictError{Lineages: moved}
	}
	return prevs, nil
}

// frameAt returns the id of a lineage's last frame, and whether it ends at tip.
func (s *Store) frameAt(name string, tip journal.Tip) (frame int64, there bool, err error) {
	at, err := s.locate(name)
	if journal.IsDeleted(err) {
		return 0, false, nil
	}
	return at.frame, at.Tip == tip, err
}

func (s *Store) insertFrames(writes []journal.Write, prevs []int64) error {
	w := s.writer
	w.scratch = w.scratch[:0]
	return w.insert(&w.frames, len(writes), func(args []any, i int) []any {
		name, f := writes[i].Lineage, &writes[i].Frame
		id, last := s.tail.last+int64(i)+1, int64(f.Last)

		from := len(w.scratch)
		w.scratch = appendStatus(w.scratch, writes[i].Status)
		status := w.scratch[from:]
		sum := w.summer.sum(name, []int64{id, last}, f.Hash[:], status)

		return append(args, id, prevs[i], name, last, f.Hash[:], status, sum, int64(f.Version), int64(f.First), blob(f.Data))
	})
}

// blob keeps the driver from taking no bytes for NULL.
func blob(b []byte) []byte {
	if b == nil {
		return []byte{}
	}
	return b
}
