package cli_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/tarski/tarski"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/journal/postgres/pgtest"
)

// On PostgreSQL the runtime stays open, so that it is another node that owns what the commands delete.
func TestFinishedRunsArePrunedWithTheirOwnStateAndNeverRunAgain(t *testing.T) {
	note := tarski.State[string]{Key: "note"}
	child := tarski.NewWorkflow("child", func(f *tarski.Flow, in string) (uint64, error) { return note.Save(f, "save", in) })
	parent := tarski.NewWorkflow("parent", func(f *tarski.Flow, in string) (uint64, error) { return child.Execute(f, "delegate", in) })
	waiter := tarski.NewWorkflow("waiter", func(f *tarski.Flow, _ string) (string, error) {
		return tarski.NewSignal[string]("go").Next(f).Get()
	})
	for kind, place := range map[string]func(t *testing.T) string{
		"sqlite":   func(t *testing.T) string { return filepath.Join(t.TempDir(), "store.db") },
		"postgres": func(t *testing.T) string { return pgtest.URL(t) },
	} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			ctx, s := t.Context(), &shop{dir: t.TempDir(), env: map[string]string{"TARSKI_STORE": place(t)}}
			check := func(err error) {
				t.Helper()
				if err != nil {
					t.Fatal(err)
				}
			}
			open := func() *tarski.Runtime {
				rt, err := tarski.Open(ctx, tarski.Config{Store: s.env["TARSKI_STORE"], Register: []tarski.Definition{child, parent, waiter}})
				check(err)
				t.Cleanup(func() { _ = rt.Close() })
				return rt
			}
			rt := open()
			_, errAlone := parent.Run(ctx, rt, "alone", "x")
			_, errShared := child.Run(ctx, rt, "acme:1", "x")
			check(errors.Join(errAlone, errShared, waiter.Start(ctx, rt, "waiting", ""), rt.Idle(ctx)))
			if kind == "sqlite" {
				check(rt.Close())
			}

			check(os.WriteFile(filepath.Join(s.dir, "tarski.toml"), []byte("[retention]\nfinished = \"1ms\"\n"), 0o600))
			wantText(t, s.want(t, 2, "", "lineage", "delete", "waiting"), "lineage.delete.running")
			wantText(t, s.want(t, 0, "", "store", "prune", "--dry-run"), "3 lineages would be deleted")
			wantText(t, s.want(t, 0, "", "store", "prune"), "deleted 3 lineages")

			if kind == "sqlite" {
				rt = open()
			}
			if _, err := parent.Run(ctx, rt, "alone", "x"); diag.Code(err) != "lineage.deleted" {
				t.Errorf("running it again: %v", err)
			}
			for name, want := range map[string]uint64{"alone:2": 1, "acme:2": 2} {
				if version, err := child.Run(ctx, rt, name, "y"); version != want || err != nil {
					t.Errorf("the state of %s is at version %d, want %d: %v", name, version, want, err)
				}
			}
		})
	}
}
