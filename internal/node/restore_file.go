package node

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/tarski/tarski/internal/app"
	"github.com/tarski/tarski/internal/app/access"
	"github.com/tarski/tarski/internal/cluster"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/history"
	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/journal/postgres"
	"github.com/tarski/tarski/internal/journal/sqlite"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/seal"
)

// Restored is what a restore did.
type Restored struct {
	history.Contents
	// Replaced is the file that keeps what the store held before. It is empty if that was nothing, or unreadable.
	Replaced string `json:"replaced,omitempty"`
	// Parked counts the effects that have the code store.restored.
	Parked int `json:"parked"`
}

// Staged is a backup that has been verified and marked, and can take a store's place.
type Staged struct {
	at    Location
	draft sqlite.Draft
	// beside is the file next to which the draft is, and what it replaces will be.
	beside   string
	contents history.Contents
}

// Stage reads a backup, and fails unless a node with that app and key could run on it. It does not touch the store.
func (l Location) Stage(ctx context.Context, backup io.Reader, a *app.App, key string) (*Staged, error) {
	// Anyone can make a file with any records in it, so no narrower right is enough.
	if p := Caller(ctx); p.Declared() {
		return nil, diag.New(access.CodeDenied, "the principal %q may not replace the store", p.Name).
			WithClass(diag.Forbidden).WithHint("restore with the server's own token")
	}
	source := seal.Source{Text: key}
	if !l.Shared() {
		if err := l.checkFile(); err != nil {
			return nil, err
		}
		source.File = seal.FileOf(l.StorePath())
	}
	s := &Staged{at: l, beside: l.StorePath()}
	d, err := sqlite.NewDraft(s.beside)
	if err != nil && l.Shared() { // a node of a cluster needs no folder of its own to write in
		s.beside = temporaryStore()
		d, err = sqlite.NewDraft(s.beside)
	}
	if s.draft = d; err != nil {
		return nil, err
	}
	if err = d.Fill(backup); err == nil {
		err = unfit(d.Use(ctx, func(store *sqlite.Store) error { return s.prepare(ctx, store, lineage.Prepare(a), source) }))
	}
	if err != nil {
		s.Discard()
		return nil, err
	}
	return s, nil
}

// unfit says that a fault is the backup's, and not the store's.
func unfit(err error) error {
	switch diag.Code(err) {
	case "store.corrupt", "store.foreign", "store.moved", "store.schema.newer":
		return diag.New("restore.file.invalid", "this is no usable backup, and the store was left as it is: %s", diag.From(err).Message).
			WithHint("restore another backup; one from a later release needs that release")
	}
	return err
}

func (s *Staged) prepare(ctx context.Context, store *sqlite.Store, p *lineage.Program, key seal.Source) (err error) {
	if s.contents, err = VerifyBackup(ctx, store); err != nil {
		return err
	}
	h := history.New(store, p)
	if h.Key, err = seal.Open(ctx, store, key); err != nil {
		return err
	}
	if err := sameApp(ctx, store, h, p); err != nil {
		return err
	}
	if err := h.Accepts(ctx, p); err != nil {
		return err
	}
	return history.MarkRestored(ctx, store, s.contents.Taken, s.contents.Taken)
}

func sameApp(ctx context.Context, store journal.Store, h *history.History, p *lineage.Program) error {
	var last deployed
	if stored, err := readSetting(ctx, store, deployedKey, &last); stored == nil {
		return err
	}
	theirs, err := h.Program(ctx, last.Program)
	switch {
	case diag.Code(err) == "program.unloadable": // Accepts then goes by the admissions
		return nil
	case err != nil || theirs.ID == p.ID:
		return err
	}
	return diag.New("restore.app.differs", "the backup is of the app %q, and this is %q; the store was left as it is", theirs.ID, p.ID).
		WithHint("name that app's folder with --app")
}

// Discard removes what is left of the staged backup.
func (s *Staged) Discard() { s.draft.Discard() }

// Install puts the backup in the store's place, and keeps what was there in a file. No node may
// have the store open. It waits so long for a SQLite store's holder to leave.
func (s *Staged) Install(ctx context.Context, wait time.Duration) (r Restored, err error) {
	if r.Contents = s.contents; !s.at.Shared() {
		r.Replaced, err = s.draft.Replace(ctx, s.at.StorePath(), wait)
		return r, err
	}
	database, err := postgres.Open(ctx, s.at.Store, postgres.Options{EvenArriving: true})
	if err != nil {
		return r, err
	}
	defer func() { err = errors.Join(err, database.Close()) }()
	alive, dead, err := cluster.Roll(ctx, database)
	if err != nil {
		return r, err
	}
	if alive > 0 {
		return r, postgres.InUse(alive)
	}
	if r.Replaced, err = s.setAside(ctx, database); err != nil {
		return r, err
	}
	return r, s.draft.Use(ctx, func(from *sqlite.Store) error { return database.Replace(ctx, from, dead) })
}

// setAside saves a database as a backup, unless it is empty or damaged.
func (s *Staged) setAside(ctx context.Context, database *postgres.Store) (string, error) {
	if some, err := database.Lineages(ctx, journal.Query{Limit: 1}); err == nil && len(some) == 0 {
		return "", nil
	}
	file, from := sqlite.Aside(s.beside), time.Now()
	d, err := copyOfDatabase(ctx, database, file)
	if err == nil {
		defer d.Discard()
		err = d.Use(ctx, func(saved *sqlite.Store) error { return history.MarkRestored(ctx, saved, from, time.Now()) })
	}
	switch {
	case diag.Code(err) == "store.corrupt":
		return "", nil
	case err != nil:
		return "", err
	}
	return file, d.Publish(file, false)
}
