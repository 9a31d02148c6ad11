package node_test

import (
	"context"
	"log/slog"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/tarski/tarski"
	"github.com/tarski/tarski/internal/app"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/journal/sqlite"
	"github.com/tarski/tarski/internal/node"
)

func TestConcurrentStartsOfOneRunDuringStartUpAreOneRun(t *testing.T) {
	t.Parallel()
	var steps atomic.Int32
	step := tarski.NewTool("step", func(context.Context, int) (int32, error) { return steps.Add(1), nil }, tarski.Declaration{})
	flow := tarski.NewWorkflow("flow", func(f *tarski.Flow, in int) (int32, error) { return step.Execute(f, "step", in) })
	w := &world{t: t}
	empty, err := app.Load(nil)
	w.must(err)
	store, err := sqlite.Open(t.Context(), filepath.Join(t.TempDir(), "store.db"), sqlite.Options{})
	w.must(err)
	w.Node, err = node.Open(t.Context(), node.Config{App: empty, Store: store, Register: node.Definitions[tarski.Definition](step, flow), Logger: slog.New(slog.DiscardHandler)})
	w.must(err)
	t.Cleanup(w.close)

	run := node.Start{Workflow: "flow", Lineage: "run", Input: []byte("1")}
	var group sync.WaitGroup
	for caller := range 50 {
		group.Go(func() {
			if _, err := w.StartRun(t.Context(), run); err != nil {
				t.Error(err)
			}
		})
		if caller == 25 {
			group.Go(func() {
				if _, err := w.Start(t.Context()); err != nil {
					t.Error(err)
				}
			})
		}
	}
	group.Wait()
	w.idle()
	if page, err := w.Runs(t.Context(), node.RunsQuery{State: "succeeded"}); err != nil || len(page.Runs) != 1 || steps.Load() != 1 {
		t.Errorf("%d runs succeeded, with %d steps: %v", len(page.Runs), steps.Load(), err)
	}
	run.Input = []byte("2")
	if _, err := w.StartRun(t.Context(), run); diag.Code(err) != "workflow.id.conflict" {
		t.Errorf("with another input: %v", err)
	}
}
