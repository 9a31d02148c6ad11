package node

import (
	"cmp"
	"context"
	"os"
	"path/filepath"

	"github.com/tarski/tarski/internal/app/access"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/history"
	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/journal/postgres"
	"github.com/tarski/tarski/internal/journal/sqlite"
)

// Backup copies the store as it is at one moment into a SQLite file, which is marked as restored.
// The caller discards the draft.
func (n *Node) Backup(ctx context.Context) (sqlite.Draft, error) {
	if err := cmp.Or(authoriseStore(ctx, access.Operate), authoriseStore(ctx, access.Read)); err != nil {
		return sqlite.Draft{}, err
	}
	if err := n.enter(ctx); err != nil {
		return sqlite.Draft{}, err
	}
	defer n.leave()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(n.stopping, cancel)()

	from := n.now()
	d, err := copyOf(ctx, n.store)
	if err == nil {
		err = d.Use(ctx, func(s *sqlite.Store) error {
			return cmp.Or(n.mayHave(ctx, s), history.MarkRestored(ctx, s, from, n.now()))
		})
		if err != nil {
			d.Discard()
		}
	}
	if err != nil && n.stopping.Err() != nil {
		err = errClosed()
	}
	return d, err
}

// mayHave refuses a copy with classified values to a caller from whom they are kept: a file masks nothing.
func (n *Node) mayHave(ctx context.Context, copied journal.Store) error {
	denial := authoriseStore(ctx, access.Reveal)
	if denial == nil {
		return nil
	}
	h := history.New(copied, n.program)
	h.Key = n.history.Key
	if classified, err := h.Classified(ctx); !classified {
		return err
	}
	return denial
}

func copyOf(ctx context.Context, store journal.Store) (sqlite.Draft, error) {
	switch store := store.(type) {
	case *sqlite.Store:
		return store.Copy(ctx)
	case *postgres.Store:
		return copyOfDatabase(ctx, store, temporaryStore())
	}
	return sqlite.Draft{}, diag.New("backup.unsupported", "a store in memory has no backup").WithClass(diag.Conflict)
}

func temporaryStore() string { return filepath.Join(os.TempDir(), "store.db") }

func copyOfDatabase(ctx context.Context, store *postgres.Store, beside string) (sqlite.Draft, error) {
	d, err := sqlite.NewDraft(beside)
	if err != nil {
		return d, err
	}
	if err = d.Use(ctx, func(to *sqlite.Store) error { return store.CopyTo(ctx, to) }); err != nil {
		d.Discard()
	}
	return d, err
}

// VerifyBackup reads a whole backup, and describes it.
func VerifyBackup(ctx context.Context, s *sqlite.Store) (history.Contents, error) {
	if err := s.CheckPages(ctx); err != nil {
		return history.Contents{}, err
	}
	return history.Verify(ctx, s)
}
