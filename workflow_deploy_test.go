package tarski_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/tarski/tarski"
)

func TestChangedStepsStallTheRunUntilTheRollback(t *testing.T) {
	for name, changed := range map[string]string{"reordered": "b a | c", "added": "a x b | c", "removed": "a", "wait moved": "a | | b c"} {
		t.Run(name, func(t *testing.T) {
			var tr trace
			tool, store := tr.tool(), newDeploys(t)
			original := sequence(tool, "a b | c")
			must(t, original.Start(t.Context(), store.of(tool, original), "run", "in"))

			rt := store.of(tool, sequence(tool, changed))
			must(t, proceed.Send(t.Context(), rt, "run", "", "go"))
			_, err := original.Run(t.Context(), rt, "run", "in")
			if tarski.ErrorCode(err) != "workflow.diverged" || errors.As(err, new(*tarski.Failure)) {
				t.Fatalf("under the changed code: %v", err)
			}
			if name == "reordered" && !strings.Contains(err.Error(), `has "a" (echo), but the code asks for "b" (echo)`) {
				t.Errorf("the error does not name both steps: %v", err)
			}
			must(t, rt.Idle(t.Context()))
			tr.expect(t, "a b")

			must(t, store.of(tool, original).Idle(t.Context())) // nobody asks for the run
			tr.expect(t, "a b c")
		})
	}
}

func TestStepsThatShareANameMustKeepTheirOrder(t *testing.T) {
	var tr trace
	tool, store := tr.tool(), newDeploys(t)
	over := func(words ...string) *tarski.Workflow[int, string] {
		return tarski.NewWorkflow("loop", func(f *tarski.Flow, _ int) (string, error) {
			for _, word := range words {
				if _, err := tool.Execute(f, "each", word); err != nil {
					return "", err
				}
			}
			return proceed.Next(f).Get()
		})
	}
	must(t, over().Start(t.Context(), store.of(tool, over("a", "b")), "run", 0))
	if _, err := over().Run(t.Context(), store.of(tool, over("b", "a")), "run", 0); tarski.ErrorCode(err) != "workflow.diverged" {
		t.Errorf("got %v", err)
	}
}

func TestAPatchLeavesOldRunsOnTheOldPath(t *testing.T) {
	var tr trace
	tool, store := tr.tool(), newDeploys(t)
	before := sequence(tool, "old |")
	after := tarski.NewWorkflow("sequence", func(f *tarski.Flow, _ string) (string, error) {
		word := "old"
		if f.Patched("new-first-step") {
			word = "new"
		}
		out, _ := tool.Execute(f, word, word)
		_, err := proceed.Next(f).Get()
		return out, err
	})
	must(t, before.Start(t.Context(), store.of(tool, before), "early", ""))
	must(t, after.Start(t.Context(), store.of(tool, after), "late", ""))
	rt := store.of(tool, after)
	for run, want := range map[string]string{"early": "old", "late": "new"} {
		must(t, proceed.Send(t.Context(), rt, run, "", ""))
		if out, err := after.Result(t.Context(), rt, run); out != want || err != nil {
			t.Errorf("%s: %q, %v", run, out, err)
		}
	}
}

func TestMissingOrPanickingCodeStallsAndDoesNotFail(t *testing.T) {
	var tr trace
	tool, store := tr.tool(), newDeploys(t)
	good := sequence(tool, "| a")
	must(t, good.Start(t.Context(), store.of(tool, good), "run", "in"))
	must(t, proceed.Send(t.Context(), store.of(), "run", "", "go"))
	for code, definitions := range map[string][]tarski.Definition{
		"tool.unknown":      {good},
		"workflow.panicked": {tool, tarski.NewWorkflow("sequence", func(*tarski.Flow, string) (string, error) { panic("oops") })},
	} {
		_, err := good.Run(t.Context(), store.of(definitions...), "run", "in")
		if tarski.ErrorCode(err) != code || code == "workflow.panicked" && !strings.Contains(err.Error(), "workflow_deploy_test.go:") {
			t.Errorf("got %v, want %s", err, code)
		}
	}
	if out, err := good.Run(t.Context(), store.of(tool, good), "run", "in"); out != "in go a" || err != nil {
		t.Errorf("%q, %v", out, err)
	}
}

func TestAnotherChildInAStepsPlaceStallsTheRun(t *testing.T) {
	child := func(name string) *tarski.Workflow[int, int] {
		return tarski.NewWorkflow(name, func(_ *tarski.Flow, n int) (int, error) { return n, nil })
	}
	parent := func(name string) *tarski.Workflow[int, string] {
		return tarski.NewWorkflow("parent", func(f *tarski.Flow, _ int) (string, error) {
			_, _ = child(name).Execute(f, "kid", 0)
			return proceed.Next(f).Get()
		})
	}
	store := newDeploys(t)
	must(t, parent("a").Start(t.Context(), store.of(child("a"), parent("a")), "run", 0))
	if _, err := parent("b").Run(t.Context(), store.of(child("b"), parent("b")), "run", 0); tarski.ErrorCode(err) != "workflow.diverged" {
		t.Errorf("got %v", err)
	}
}
