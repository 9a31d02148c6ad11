package node_test

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/tarski/tarski"
	"github.com/tarski/tarski/internal/app/apptest"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/node"
	"github.com/tarski/tarski/internal/node/nodetest"
)

func TestConcurrentStartsOfOneRunDuringStartUpAreOneRun(t *testing.T) {
	t.Parallel()
	var steps atomic.Int32
	step := tarski.NewTool("step", func(context.Context, int) (int32, error) { return steps.Add(1), nil }, tarski.Declaration{})
	flow := tarski.NewWorkflow("flow", func(f *tarski.Flow, in int) (int32, error) { return step.Execute(f, "step", in) })
	w := &world{t: t, Node: nodetest.Open(t, node.Config{App: apptest.Load(t, nil), Register: node.Definitions[tarski.Definition](step, flow)})}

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

func TestConcurrentAppendsOfOneIDDuringStartUp(t *testing.T) {
	t.Parallel()
	w := newWorld(t, jobs{binding: post})
	w.must(w.open())
	var first atomic.Int32
	var group sync.WaitGroup
	for range 50 {
		group.Go(func() {
			results, err := w.Append(t.Context(), "main", "test", []lineage.Observation{job("a", "", 0)})
			if err != nil || results[0].Head != 2 {
				t.Errorf("%v, %v", results, err)
			} else if !results[0].Duplicate {
				first.Add(1)
			}
		})
	}
	_, err := w.Start(t.Context())
	group.Wait()
	w.must(err)
	w.idle()
	w.expectSent("a")
	if _, err := w.Append(t.Context(), "main", "test", []lineage.Observation{job("a", "other", 0)}); first.Load() != 1 || diag.Code(err) != "observation.id.conflict" {
		t.Errorf("%d were first; other content gave %v", first.Load(), err)
	}
}
