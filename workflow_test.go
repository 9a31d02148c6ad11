package tarski_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tarski/tarski"
	"github.com/tarski/tarski/tarskitest"
)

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
