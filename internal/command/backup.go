package command

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"os"

	"github.com/spf13/cobra"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/history"
	"github.com/tarski/tarski/internal/journal/sqlite"
	"github.com/tarski/tarski/internal/node"
	"github.com/tarski/tarski/internal/seal"
	"github.com/tarski/tarski/internal/surface/client"
)

func backupCommand(e *env) *cobra.Command {
	cmd := &cobra.Command{
		Use: "backup FILE", Short: "Save the whole store as it is at one moment, while work goes on", Args: takes(1, 1),
		Long: "Save the whole store as it is at one moment, while work goes on, and verify the copy.\n" +
			"The file restores into SQLite or PostgreSQL. It holds neither the key nor the token.\n" +
			"If lineages are damaged it names them, saves the rest as FILE.partial, and fails.",
	}
	force := cmd.Flags().Bool("force", false, "replace FILE if it exists")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		name := args[0]
		if name == "-" {
			return usage(cmd, "a backup is verified before it appears, so it goes to a file")
		}
		if err := e.mayWriteBackup(name, *force); err != nil {
			return err
		}
		made, err := e.backUp(cmd.Context(), name, *force)
		if err != nil {
			return err
		}
		if made.Sealed {
			e.warn(diag.New("backup.key.apart", "the store has encrypted data, and the backup does not hold its key").
				WithHint("keep the key (%s, or the key file beside the store) somewhere else: nothing restores without it", seal.Variable))
		}
		if e.json {
			return errors.Join(e.printJSON(made), made.damage)
		}
		e.printf("backed up and verified %s in %s", describeContents(made.Contents), made.File)
		return made.damage
	}
	return cmd
}

type backup struct {
	File string `json:"file"`
	history.Contents
	// damage is nil unless the backup is partial.
	damage error
}

// partialSuffix keeps a backup of a damaged store from taking the place of the last whole one.
const partialSuffix = ".partial"

// verify checks a copy, and leaves the damaged lineages out of it.
func (b *backup) verify(ctx context.Context, s *sqlite.Store) (err error) {
	if b.Contents, err = node.VerifyBackup(ctx, s); diag.Code(err) != "store.corrupt" {
		return err
	}
	cause := diag.From(err).Message
	var lost []history.Problem
	if lost, b.Contents, err = node.SalvageBackup(ctx, s); err != nil {
		return err
	}
	b.File += partialSuffix
	faults := []error{diag.New("backup.partial", "the store is damaged, and %s has all but %s: %s", b.File, count(len(lost), "lineage"), cause).
		WithClass(diag.Failed).WithHint("keep your earlier backups; in a store restored from this one, what is left out counts as deleted")}
	for _, p := range lost {
		faults = append(faults, diag.New(p.Code, "the lineage %q is left out: %s", p.Lineage, p.Detail).WithClass(diag.Failed))
	}
	b.damage = errors.Join(faults...)
	return nil
}

func describeContents(c history.Contents) string {
	return count(c.Lineages, "lineage") + ", " + count(int(c.Records), "record") + ", " + count(c.OpenEffects, "open effect") + " and " + count(c.Blobs, "blob")
}

func backupExists(name string) *diag.Error {
	return diag.New("backup.exists", "the file exists, and was left as it is").At(diag.Pos{File: name}).WithHint("name a new file, or replace it with --force")
}

func (e *env) mayWriteBackup(name string, force bool) error {
	// A timed backup of a mistyped store must not pass for a good one.
	if at := e.location(); e.server == "" && !at.Shared() {
		if _, err := os.Stat(at.StorePath()); errors.Is(err, fs.ErrNotExist) {
			return diag.New("store.missing", "there is no store to back up").At(diag.Pos{File: at.StorePath()}).WithClass(diag.NotFound)
		}
	}
	_, open := sqlite.Holder(name)
	_, noLog := os.Stat(name + "-wal")
	switch info, absent := os.Stat(name); {
	case absent == nil && !info.Mode().IsRegular():
		return backupExists(name).WithHint("it is a folder or a device: name a file")
	case open || noLog == nil || e.isStore(name):
		return backupExists(name).WithHint("it is a store that is in use: name another file")
	case absent == nil && !force:
		return backupExists(name)
	}
	return nil
}

// isStore reports whether a file is that of the store which the command names.
func (e *env) isStore(name string) bool {
	file, errFile := os.Stat(name)
	store, errStore := os.Stat(e.location().StorePath())
	return errFile == nil && errStore == nil && !e.location().Shared() && os.SameFile(file, store)
}

func (e *env) backUp(ctx context.Context, name string, force bool) (made backup, _ error) {
	draft, err := sqlite.NewDraft(name)
	if err != nil {
		return made, err
	}
	defer draft.Discard()
	ctx = e.catchSignals(ctx) // so that the draft goes
	if err := e.download(ctx, draft); err != nil {
		return made, err
	}
	if err := e.release(); err != nil {
		return made, err
	}
	made.File = name
	err = e.during(ctx, "verifying the backup", func(ctx context.Context) error {
		return draft.Use(ctx, func(s *sqlite.Store) error { return made.verify(ctx, s) })
	})
	if problem, ok := errors.AsType[*diag.Error](err); ok {
		return made, diag.New(problem.Code, "the copy does not verify, so no backup was made: %s", problem.Message).WithClass(diag.Failed).
			WithHint("keep your earlier backups; a damaged blob is mended by putting it again, or can be deleted")
	} else if err != nil {
		return made, err
	}
	if made.damage != nil {
		if err := e.mayWriteBackup(made.File, force); err != nil {
			return made, errors.Join(diag.New("store.corrupt", "the store is damaged, and no backup was made").WithClass(diag.Failed), err)
		}
	}
	switch err := draft.Publish(made.File, force); {
	case errors.Is(err, fs.ErrExist):
		return made, backupExists(made.File)
	case err != nil:
		return made, unwritable(err)
	}
	return made, nil
}

func (e *env) download(ctx context.Context, draft sqlite.Draft) error {
	ctx, m := e.begin(ctx, job{doing: "backing up", bytes: true})
	defer m.stop()
	answer, err := e.api.Open(ctx, http.MethodGet, client.Path("backup"), nil, nil)
	if err != nil {
		return err
	}
	defer answer.Close()
	return draft.Fill(io.TeeReader(answer, m))
}
