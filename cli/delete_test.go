package cli_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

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
			open := func() *tarski.Runtime {
				rt, err := tarski.Open(ctx, tarski.Config{Store: s.env["TARSKI_STORE"], Register: []tarski.Definition{child, parent, waiter}})
				must(t, err)
				t.Cleanup(func() { _ = rt.Close() })
				return rt
			}
			rt := open()
			_, errAlone := parent.Run(ctx, rt, "alone", "x")
			_, errShared := child.Run(ctx, rt, "acme:1", "x")
			must(t, errors.Join(errAlone, errShared, waiter.Start(ctx, rt, "waiting", ""), rt.Idle(ctx)))
			if kind == "sqlite" {
				must(t, rt.Close())
			}

			must(t, os.WriteFile(filepath.Join(s.dir, "tarski.toml"), []byte("[retention]\nfinished = \"1ms\"\n"), 0o600))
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

func TestASweepInAClusterTakesTheSealedRunsOfEveryNode(t *testing.T) {
	t.Setenv("TARSKI_KEY", releasedKey)
	type secret struct {
		Text string `tarski:"sensitive"`
	}
	flow := tarski.NewWorkflow("flow", func(f *tarski.Flow, in secret) (secret, error) {
		return tarski.Step(f, "echo", tarski.Declaration{}, func(context.Context) (secret, error) { return in, nil })
	})
	var ahead atomic.Int64
	config := tarski.Config{
		App: t.TempDir(), Store: pgtest.URL(t), Register: []tarski.Definition{flow},
		Now: func() time.Time { return time.Now().Add(time.Duration(ahead.Load())) },
	}
	must(t, os.WriteFile(filepath.Join(config.App, "tarski.toml"), []byte("[retention]\nfinished = \"1h\"\n"), 0o600))
	var nodes [2]*tarski.Runtime
	for i := range nodes {
		rt, err := tarski.Open(t.Context(), config)
		must(t, err)
		nodes[i] = rt
		defer rt.Close()
	}
	// A run that is kept gives its result again, so this ends when each has been deleted.
	runUntil := func(code string) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		for i := 0; i < 20; {
			_, err := flow.Run(ctx, nodes[i%2], fmt.Sprint("run-", i), secret{"x"})
			if diag.Code(err) == code {
				i++
			} else if err = errors.Join(err, nodes[0].Idle(ctx), nodes[1].Idle(ctx)); err != nil {
				t.Fatal(err)
			}
		}
	}
	runUntil("")
	ahead.Store(int64(2 * time.Hour))
	runUntil("lineage.deleted")
}

func TestARunOfAReleasedStoreIsDeletedAndTheRestStaysWhole(t *testing.T) {
	dir := t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS("testdata/released/v1")))
	t.Setenv("TARSKI_KEY", releasedKey)
	t.Setenv("TARSKI_STORE", filepath.Join(dir, "store.db"))
	for _, c := range []struct{ command, want string }{
		{"store prune", "collected 0 chunks"},
		{"workflows signal run go 1", ""},
		{"workflows inspect run --json", `"output":300001`},
		{"lineage delete run", "deleted run"},
		{"replay", "replayed clean"},
		{"facts order --reveal --json", "c@example.com"},
	} {
		if out := inReleased(t, dir, 0, "", strings.Fields(c.command)...); !strings.Contains(out, c.want) {
			t.Errorf("%s printed %s", c.command, out)
		}
	}
}
