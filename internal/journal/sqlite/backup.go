package sqlite

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/tarski/tarski/internal/diag"
)

// Draft is a store's file in the making, alone in a private folder.
type Draft struct{ Path string }

// NewDraft names a draft on the disk of the file that it may become. It makes that file's folder.
func NewDraft(beside string) (Draft, error) {
	file, err := prepareFolder(beside)
	var folder string
	if err == nil {
		folder, err = os.MkdirTemp(filepath.Dir(file), ".tarski-draft-")
	}
	if err != nil {
		return Draft{}, classify(err).At(diag.Pos{File: beside})
	}
	return Draft{filepath.Join(folder, "store.db")}, nil
}

// Discard removes whatever is left of the draft.
func (d Draft) Discard() { _ = os.RemoveAll(filepath.Dir(d.Path)) } // at worst it takes up room

// Fill gives the draft the bytes of a store's file.
func (d Draft) Fill(from io.Reader) error {
	f, err := os.OpenFile(d.Path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err == nil {
		_, err = io.Copy(f, from)
		err = errors.Join(err, f.Close())
	}
	if err != nil {
		return classify(err)
	}
	return nil
}

// Use opens the draft, as an empty store if it has no file yet. Its writes wait for no disk until it is put in place.
func (d Draft) Use(ctx context.Context, use func(*Store) error) error {
	s, err := Open(ctx, d.Path, Options{})
	if err != nil {
		return err
	}
	if err = s.explain(s.writer.exec("PRAGMA synchronous=OFF")); err == nil {
		err = use(s)
	}
	if closing := s.Close(); err == nil {
		err = closing
	}
	return err
}

// Copy makes a draft of the store as it is at one moment. Commits go on meanwhile, and the WAL grows.
func (s *Store) Copy(ctx context.Context) (Draft, error) {
	d, err := NewDraft(s.path)
	if err != nil {
		return d, err
	}
	err = s.use(ctx, func() error {
		s.writer.copying.Add(1)
		defer s.writer.copying.Add(-1)
		// The copy would lack a row that one of these has lost, and show no sign of it.
		for _, table := range []string{"entries", "tombstones"} {
			if err := checkTable(ctx, s.readers.db, "integrity_check", table); err != nil {
				return err
			}
		}
		db, err := connect(s.lock.file)
		if err != nil {
			return err
		}
		if err = os.WriteFile(d.Path, nil, 0o600); err == nil {
			_, err = db.ExecContext(ctx, "VACUUM INTO ?", d.Path)
		}
		return errors.Join(err, db.Close())
	})
	if err != nil {
		d.Discard()
	}
	return d, err
}

// CheckPages has SQLite check every table and index in the file.
func (s *Store) CheckPages(ctx context.Context) error {
	return s.use(ctx, func() error { return s.checkPages(ctx, "integrity_check", wholeFile) })
}

func (d Draft) sync() error {
	f, err := os.OpenFile(d.Path, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

// Publish gives the draft a name at which no store is in use. If that is taken, the error is
// fs.ErrExist, unless it is to be overwritten.
func (d Draft) Publish(path string, overwrite bool) error {
	file, err := resolve(path)
	if err == nil {
		err = d.sync()
	}
	if err != nil {
		return err
	}
	if !overwrite {
		err = os.Link(d.Path, file)
		if _, absent := os.Lstat(file); err == nil || errors.Is(err, fs.ErrExist) || absent == nil {
			return errors.Join(err, syncFolder(filepath.Dir(file)))
		}
	}
	// A disk with no links gets here too.
	if err := os.Rename(d.Path, file); err != nil {
		return err
	}
	return syncFolder(filepath.Dir(file))
}
