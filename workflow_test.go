package tarski_test

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tarski/tarski"
	"github.com/tarski/tarski/tarskitest"
)

// trace is the calls that tools have had.
type trace struct {
	mu    sync.Mutex
	calls []string
}

// tool returns a tool that notes its input and gives it back.
func (tr *trace) tool() *tarski.Tool[string, string] {
	return tarski.NewTool("echo", func(_ context.Context, in string) (string, error) {
		tr.mu.Lock()
		defer tr.mu.Unlock()
		tr.calls = append(tr.calls, in)
		return in, nil
	}, tarski.Declaration{})
}

func (tr *trace) expect(t *testing.T, want string) {
	t.Helper()
	tr.mu.Lock()
	defer tr.mu.Unlock()
	if got := strings.Join(tr.calls, " "); got != want {
		t.Errorf("the tools were called with %q, want %q", got, want)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// deploys opens one store again and again, each time with other code.
type deploys struct {
	t    *testing.T
	path string
	rt   *tarski.Runtime
}

func newDeploys(t *testing.T) *deploys {
	return &deploys{t: t, path: filepath.Join(t.TempDir(), "store.db")}
}

func (d *deploys) of(definitions ...tarski.Definition) *tarski.Runtime {
	d.t.Helper()
	if d.rt != nil {
		must(d.t, d.rt.Idle(d.t.Context()))
		must(d.t, d.rt.Close())
	}
	d.rt = open(d.t, tarski.Config{Store: d.path, Register: definitions})
	return d.rt
}

func memory(t *testing.T, definitions ...tarski.Definition) *tarskitest.Runtime {
	return tarskitest.Open(t, tarski.Config{Register: definitions})
}

var proceed = tarski.NewSignal[string]("proceed")

// sequence is a workflow that calls a tool with each word, or waits for a signal at "|".
func sequence(tool *tarski.Tool[string, string], words string) *tarski.Workflow[string, string] {
	return tarski.NewWorkflow("sequence", func(f *tarski.Flow, in string) (string, error) {
		for word := range strings.FieldsSeq(words) {
			var err error
			if word == "|" {
				word, err = proceed.Next(f).Get()
			} else {
				word, err = tool.Execute(f, word, word)
			}
			if err != nil {
				return "", err
			}
			in += " " + word
		}
		return in, nil
	})
}

func TestOneRunHoweverManyStartIt(t *testing.T) {
	var tr trace
	tool, store := tr.tool(), newDeploys(t)
	flow := sequence(tool, "a b")
	rt := store.of(tool, flow)
	var group sync.WaitGroup
	for range 50 {
		group.Go(func() {
			if out, err := flow.Run(t.Context(), rt, "run", "in"); out != "in a b" || err != nil {
				t.Errorf("%q, %v", out, err)
			}
		})
	}
	group.Wait()
	rt = store.of(tool, flow)
	if out, err := flow.Run(t.Context(), rt, "run", "in"); out != "in a b" || err != nil {
		t.Errorf("after a restart: %q, %v", out, err)
	}
	if _, err := flow.Run(t.Context(), rt, "run", "other"); tarski.ErrorCode(err) != "workflow.id.conflict" {
		t.Errorf("with another input: %v", err)
	}
	tr.expect(t, "a b")
}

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
		if tarski.ErrorCode(err) != code || code == "workflow.panicked" && !strings.Contains(err.Error(), "workflow_test.go:") {
			t.Errorf("got %v, want %s", err, code)
		}
	}
	if out, err := good.Run(t.Context(), store.of(tool, good), "run", "in"); out != "in go a" || err != nil {
		t.Errorf("%q, %v", out, err)
	}
}

func TestSignalsAreKeptInOrderAndOnce(t *testing.T) {
	flow := tarski.NewWorkflow("late", func(f *tarski.Flow, _ int) (got []string, err error) {
		for err = f.Sleep("nap", time.Hour); err == nil; {
			var word string
			word, err = proceed.Wait(f, "patience", time.Minute)
			got = append(got, word)
		}
		if errors.Is(err, tarski.ErrTimeout) {
			return append(got, f.Now().Sub(tarskitest.Start).String()), nil
		}
		return nil, err
	})
	rt := memory(t, flow)
	if err := proceed.Send(t.Context(), rt.Runtime, "run", "", "x"); tarski.ErrorCode(err) != "workflow.run.not_found" {
		t.Errorf("before the start: %v", err)
	}
	must(t, flow.Start(t.Context(), rt.Runtime, "run", 0))
	for _, word := range []string{"a", "b", "a"} {
		must(t, proceed.Send(t.Context(), rt.Runtime, "run", word, word))
	}
	if err := proceed.Send(t.Context(), rt.Runtime, "run", "a", "other"); tarski.ErrorCode(err) != "observation.id.conflict" {
		t.Errorf("an id with another payload: %v", err)
	}
	rt.Advance(24 * time.Hour)
	if got, err := flow.Result(t.Context(), rt.Runtime, "run"); !slices.Equal(got, []string{"a", "b", "", "1h1m0s"}) || err != nil {
		t.Errorf("%q, %v", got, err)
	}
	if err := proceed.Send(t.Context(), rt.Runtime, "run", "", "x"); tarski.ErrorCode(err) != "workflow.run.finished" {
		t.Errorf("after the end: %v", err)
	}
}

func TestARaceHasOneWinnerThatReplayKeeps(t *testing.T) {
	approve, reject := tarski.NewSignal[int]("approve"), tarski.NewSignal[int]("reject")
	var mu sync.Mutex
	winners, passes := map[string]int{}, 0
	flow := tarski.NewWorkflow("race", func(f *tarski.Flow, _ int) (int, error) {
		winner := f.First(approve.Next(f), reject.Next(f), f.After("deadline", time.Hour))
		mu.Lock()
		if earlier, seen := winners[f.Name()]; seen && earlier != winner {
			t.Errorf("%s: %d won, and %d on replay", f.Name(), earlier, winner)
		}
		winners[f.Name()], passes = winner, passes+1
		mu.Unlock()
		_, err := proceed.Next(f).Get()
		return winner, err
	})
	rt := memory(t, flow)
	var group sync.WaitGroup
	const runs = 100
	for i := range runs {
		must(t, flow.Start(t.Context(), rt.Runtime, fmt.Sprint(i), 0))
	}
	for i := range runs {
		for _, signal := range []tarski.Signal[int]{approve, reject} {
			group.Go(func() {
				if err := signal.Send(t.Context(), rt.Runtime, fmt.Sprint(i), "", 0); err != nil {
					t.Error(err)
				}
			})
		}
		if i == runs/2 {
			rt.Advance(time.Hour)
		}
	}
	group.Wait()
	for i := range runs {
		must(t, proceed.Send(t.Context(), rt.Runtime, fmt.Sprint(i), "", ""))
		if got, err := flow.Result(t.Context(), rt.Runtime, fmt.Sprint(i)); got != winners[fmt.Sprint(i)] || err != nil {
			t.Errorf("run %d: %d, %v", i, got, err)
		}
	}
	if passes != 2*runs {
		t.Errorf("the race was decided %d times, so it was not replayed once for each run", passes)
	}
}

func TestParallelStepsRunSideBySide(t *testing.T) {
	var together sync.WaitGroup
	together.Add(5)
	square := tarski.NewTool("square", func(_ context.Context, n int) (int, error) {
		together.Done()
		together.Wait()
		return n * n, nil
	}, tarski.Declaration{})
	flow := tarski.NewWorkflow("sum", func(f *tarski.Flow, count int) (sum int, err error) {
		var futures []*tarski.Future[int]
		for n := range count {
			futures = append(futures, square.Go(f, "square", n))
		}
		for _, future := range futures {
			n, _ := future.Get()
			sum += n
		}
		return tarski.Step(f, "double", tarski.Declaration{}, func(context.Context) (int, error) { return 2 * sum, nil })
	})
	if sum, err := flow.Run(t.Context(), memory(t, square, flow).Runtime, "run", 5); sum != 60 || err != nil {
		t.Errorf("%d, %v", sum, err)
	}
}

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

func TestSuspendedRunsHoldNoGoroutinesAndUnwindingRecordsNothing(t *testing.T) {
	var tr trace
	tool := tr.tool()
	flow := tarski.NewWorkflow("w", func(f *tarski.Flow, _ int) (string, error) {
		defer func() {
			_ = recover()
			_, _ = tool.Execute(f, "deferred", "deferred")
		}()
		return proceed.Next(f).Get()
	})
	rt := memory(t, tool, flow)
	before := runtime.NumGoroutine()
	for i := range 2000 {
		must(t, flow.Start(t.Context(), rt.Runtime, fmt.Sprint(i), 0))
	}
	rt.Advance(0)
	if more := runtime.NumGoroutine() - before; more > 10 {
		t.Errorf("%d more goroutines", more)
	}
	tr.expect(t, "")
	must(t, proceed.Send(t.Context(), rt.Runtime, "7", "", "go"))
	rt.Advance(0)
	tr.expect(t, "deferred")
}

func TestALongRunIsNotReplayedAtEachStep(t *testing.T) {
	const steps = 2000
	var asked atomic.Int64
	add := tarski.NewTool("add", func(_ context.Context, n int) (int, error) { return n + 1, nil }, tarski.Declaration{})
	flow := tarski.NewWorkflow("long", func(f *tarski.Flow, n int) (_ int, err error) {
		for n < steps && err == nil {
			asked.Add(1)
			if err = f.Sleep("pause", time.Second); err == nil {
				n, err = add.Execute(f, "add", n)
			}
		}
		return n, err
	})
	rt := memory(t, add, flow)
	must(t, flow.Start(t.Context(), rt.Runtime, "run", 0))
	rt.Advance(time.Hour)
	if n, err := flow.Result(t.Context(), rt.Runtime, "run"); n != steps || err != nil || asked.Load() > 4*steps {
		t.Errorf("%d, %v, with the loop's body run %d times", n, err, asked.Load())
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

func TestASignalAfterTheDeadlineLosesThoughTheTimerHasNotFired(t *testing.T) {
	var late atomic.Int64
	flow := tarski.NewWorkflow("w", func(f *tarski.Flow, _ int) (string, error) { return proceed.Wait(f, "deadline", time.Hour) })
	rt := open(t, tarski.Config{Store: tarski.InMemory, Register: []tarski.Definition{flow}, Now: func() time.Time {
		return tarskitest.Start.Add(time.Duration(late.Load()))
	}})
	must(t, flow.Start(t.Context(), rt, "run", 0))
	late.Store(int64(time.Hour))
	refused := proceed.Send(t.Context(), rt, "run", "", "late")
	if _, err := flow.Result(t.Context(), rt, "run"); !errors.Is(err, tarski.ErrTimeout) || tarski.ErrorCode(refused) != "workflow.run.finished" {
		t.Errorf("the run: %v; the signal: %v", err, refused)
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
