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
	"github.com/tarski/tarski/internal/lineage"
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

// SalvageBackup removes the damaged lineages from a backup that does not verify, and then verifies the rest.
func SalvageBackup(ctx context.Context, s *sqlite.Store) (lost []history.Problem, c history.Contents, err error) {
	lost, err = history.Salvage(ctx, s, func(name string) bool { return lineage.IsSystem(name) || name == Undeliverable })
	if err == nil {
		c, err = VerifyBackup(ctx, s)
	}
	return lost, c, err
}
