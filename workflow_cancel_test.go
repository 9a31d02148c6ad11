package tarski_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tarski/tarski"
)

func TestChildrenReportAcrossRestartsAndAreCancelledWithTheirParent(t *testing.T) {
	var tr trace
	tool, store := tr.tool(), newDeploys(t)
	names := make(chan string, 16)
	child := tarski.NewWorkflow("child", func(f *tarski.Flow, in string) (out string, err error) {
		if _, err = tarski.Step(f, "tell", tarski.Declaration{}, func(context.Context) (bool, error) {
			names <- f.Name()
			return true, nil
		}); err == nil {
			out, err = proceed.Next(f).Get()
		}
		if err != nil {
			f.Shield(func() { _, _ = tool.Execute(f, "undo", "undo-"+in) })
		}
		return out, err
	})
	parent := tarski.NewWorkflow("parent", func(f *tarski.Flow, in string) (string, error) {
		out, err := child.Execute(f, "delegate", in)
		if _, after := tool.Execute(f, "after", "after-"+in); err == nil {
			err = after
		}
		return out, err
	})
	rt := store.of(tool, child, parent)
	must(t, parent.Start(t.Context(), rt, "acme:1", "one"))
	first := <-names
	must(t, parent.Start(t.Context(), rt, "acme:2", "two"))

	rt = store.of(tool, child, parent)
	must(t, proceed.Send(t.Context(), rt, first, "", "done"))
	if out, err := parent.Result(t.Context(), rt, "acme:1"); out != "done" || err != nil || !strings.HasPrefix(first, "acme:") {
		t.Errorf("%q, %v, from the child %s", out, err, first)
	}
	must(t, rt.Cancel(t.Context(), "acme:2", "not wanted"))
	if _, err := parent.Result(t.Context(), rt, "acme:2"); !errors.Is(err, tarski.ErrCancelled) {
		t.Errorf("the cancelled parent: %v", err)
	}
	tr.expect(t, "after-one undo-two")
}

func TestCancelKeepsTheResultOfAStepInFlight(t *testing.T) {
	arrived, release := make(chan struct{}), make(chan struct{})
	slow := tarski.NewTool("slow", func(context.Context, int) (string, error) {
		close(arrived)
		<-release
		return "charged", nil
	}, tarski.Declaration{})
	flow := tarski.NewWorkflow("w", func(f *tarski.Flow, _ int) (string, error) {
		nap := f.After("nap", time.Hour)
		out, err := slow.Execute(f, "charge", 0)
		_, napErr := nap.Get()
		_, nextErr := slow.Execute(f, "again", 0)
		return fmt.Sprint(out, " ", errors.Is(napErr, tarski.ErrCancelled), " ", errors.Is(nextErr, tarski.ErrCancelled)), err
	})
	rt := memory(t, slow, flow).Runtime
	must(t, flow.Start(t.Context(), rt, "run", 0))
	<-arrived
	must(t, rt.Cancel(t.Context(), "run", ""))
	close(release)
	if out, err := flow.Result(t.Context(), rt, "run"); out != "charged true true" || err != nil {
		t.Errorf("%q, %v", out, err)
	}
}

// busy returns a tool whose attempts are never taken, and counts them.
func busy(attempts *atomic.Int32, before func()) *tarski.Tool[int, int] {
	return tarski.NewTool("busy", func(context.Context, int) (int, error) {
		attempts.Add(1)
		before()
		return 0, tarski.NotTaken(errors.New("busy"))
	}, tarski.Declaration{})
}

func TestCancellingReachesWhatTheFunctionDoesNotWaitFor(t *testing.T) {
	var tr trace
	var attempts atomic.Int32
	tool, retried := tr.tool(), busy(&attempts, func() {})
	child := tarski.NewWorkflow("child", func(f *tarski.Flow, _ int) (string, error) {
		if err := f.Sleep("nap", time.Minute); err != nil {
			return "", err
		}
		return tool.Execute(f, "pay", "pay")
	})
	parent := tarski.NewWorkflow("parent", func(f *tarski.Flow, itself bool) (string, error) {
		kid := child.Go(f, "kid", 0)
		if itself {
			_, _ = tool.Execute(f, "meanwhile", "meanwhile")
			kid.Cancel()
			return "", nil
		}
		retried.Go(f, "retried", 0)
		return proceed.Wait(f, "wait", time.Hour)
	})
	// Middleware has no say in how runs reach each other.
	strict := tarski.Middleware(func(ctx context.Context, a tarski.Attempt, next func(context.Context) *tarski.Result) error {
		if !strings.HasPrefix(a.Tool, "workflow.") {
			next(ctx)
		}
		return nil
	})
	rt := memory(t, tool, retried, child, parent, strict)
	must(t, parent.Start(t.Context(), rt.Runtime, "outside", false))
	must(t, parent.Start(t.Context(), rt.Runtime, "itself", true))
	rt.Advance(0)
	must(t, rt.Cancel(t.Context(), "outside", ""))
	rt.Advance(24 * time.Hour)
	if _, err := parent.Result(t.Context(), rt.Runtime, "outside"); !errors.Is(err, tarski.ErrCancelled) || attempts.Load() != 1 {
		t.Errorf("%v, after %d attempts", err, attempts.Load())
	}
	tr.expect(t, "meanwhile")
}

func TestAStepCancelledInFlightIsNotRetried(t *testing.T) {
	var attempts atomic.Int32
	arrived, release := make(chan struct{}, 32), make(chan struct{})
	retried := busy(&attempts, func() {
		arrived <- struct{}{}
		<-release
	})
	flow := tarski.NewWorkflow("w", func(f *tarski.Flow, _ int) (int, error) {
		step := retried.Go(f, "s", 0)
		_, _ = proceed.Next(f).Get()
		step.Cancel()
		return step.Get()
	})
	rt := memory(t, retried, flow)
	must(t, flow.Start(t.Context(), rt.Runtime, "run", 0))
	<-arrived
	must(t, proceed.Send(t.Context(), rt.Runtime, "run", "", ""))
	close(release)
	rt.Advance(time.Hour)
	if _, err := flow.Result(t.Context(), rt.Runtime, "run"); !errors.Is(err, tarski.ErrCancelled) || attempts.Load() != 1 {
		t.Errorf("%v, after %d attempts", err, attempts.Load())
	}
}

func TestAPanicTakesNoDeferredStepAndACancelEndsTheStalledRun(t *testing.T) {
	var tr trace
	tool, store := tr.tool(), newDeploys(t)
	with := func(items []string) *tarski.Workflow[int, string] {
		return tarski.NewWorkflow("w", func(f *tarski.Flow, _ int) (string, error) {
			defer func() { _, _ = tool.Execute(f, "release", "release") }()
			return tool.Execute(f, "ship", items[0])
		})
	}
	rt := store.of(tool, with(nil))
	for _, run := range []string{"mended", "abandoned"} {
		if _, err := with(nil).Run(t.Context(), rt, run, 0); tarski.ErrorCode(err) != "workflow.panicked" {
			t.Fatalf("%s: %v", run, err)
		}
	}
	if _, err := tool.Call(t.Context(), rt, "mended", "", "call"); err != nil {
		t.Errorf("a stalled run held the rest of its lineage: %v", err)
	}
	must(t, rt.Cancel(t.Context(), "abandoned", ""))
	if _, err := with(nil).Result(t.Context(), rt, "abandoned"); !errors.Is(err, tarski.ErrCancelled) {
		t.Errorf("the cancelled run: %v", err)
	}
	must(t, store.of(tool, with([]string{"ship"})).Idle(t.Context()))
	tr.expect(t, "call ship release")
}
