package tarski

import (
	"context"
	"time"

	"github.com/tarski/tarski/internal/capability/timer"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/workflow"
)

// Flow is a workflow function's only way to the world. Use it only in that function's goroutine.
//
// When a run is suspended its function is unwound, to be replayed later. Its deferred calls run
// then too, so they must do nothing but through the Flow.
type Flow struct {
	flow *workflow.Flow
}

// Name returns the name of the run, which is that of its lineage.
func (f *Flow) Name() string { return f.flow.Name() }

// Now returns when the latest thing that the function has waited for happened, or when the run started.
func (f *Flow) Now() time.Time { return f.flow.Now() }

// Sleep waits on a durable timer. It fails only with [ErrCancelled].
func (f *Flow) Sleep(step string, d time.Duration) error {
	_, err := f.After(step, d).Get()
	return err
}

// After is Sleep without the wait.
func (f *Flow) After(step string, d time.Duration) *Future[struct{}] {
	ms := d.Milliseconds()
	if d%time.Millisecond > 0 {
		ms++
	}
	return startStep[struct{}](f, step, timer.Name, max(ms, 0), nil)
}

// First waits until one of the futures has its result, and returns its index. The winner is the
// one that is first in the log, so it is the same on replay. The others go on.
func (f *Flow) First(first Awaitable, others ...Awaitable) int {
	futures := []*workflow.Future{first.awaited()}
	for _, other := range others {
		futures = append(futures, other.awaited())
	}
	return f.flow.First(futures...)
}

// Patched changes a workflow under its runs: it is false in those that took a step beyond this
// place before the change, and true in all others.
func (f *Flow) Patched(name string) bool { return f.flow.Patched(name) }

// Shield runs do with its steps and waits kept from the run's cancellation, to undo earlier steps.
func (f *Flow) Shield(do func()) { f.flow.Shield(do) }

// Step runs a closure as a step, for work that is not worth a named tool. Of a declaration, only
// Idempotent, Errors and Timeout apply. The closure runs in another goroutine and must not use f.
func Step[Out any](f *Flow, step string, d Declaration, run func(context.Context) (Out, error)) (Out, error) {
	type input struct {
		Idempotent bool `json:"idempotent"`
	}
	if err := checkDeclared(step, d.Errors); err != nil {
		f.flow.Stall(err)
	}
	body := handler(workflow.PlainTool, d, func(ctx context.Context, _ input) (Out, error) { return run(ctx) })
	future := startStep[Out](f, step, workflow.PlainTool, input{d.Idempotent}, body)
	future.declared = d.Errors
	return future.Get()
}

// Awaitable is a [Future] of any type.
type Awaitable interface {
	awaited() *workflow.Future
}

// Future is the result of a step, a timer, a child or a signal, which may be still to come.
type Future[T any] struct {
	flow   *Flow
	future *workflow.Future
	// declared are a plain step's errors, which no registry has.
	declared []error
	// signal is the name of the signal that it is for.
	signal string
}

func startStep[Out any](f *Flow, step, tool string, in any, body effect.Handler) *Future[Out] {
	input, err := encodeInput(in)
	if err != nil {
		return &Future[Out]{flow: f, future: f.flow.Failed(err)}
	}
	f.flow.Classify(classOf[Out](in))
	return &Future[Out]{flow: f, future: f.flow.Step(step, tool, input, body)}
}

func (fu *Future[T]) awaited() *workflow.Future { return fu.future }

// Get waits for the result.
func (fu *Future[T]) Get() (v T, err error) {
	data, err := fu.future.Get()
	if err != nil {
		return v, publish(err, func(source string) []error {
			if fu.declared != nil {
				return fu.declared
			}
			return fu.flow.flow.Declared(source)
		})
	}
	if v, err = decode[T](data); err != nil && fu.signal != "" {
		return v, diag.New("workflow.signal.invalid", "the signal %q does not fit %T: %w", fu.signal, v, err)
	}
	if err != nil {
		// The step has had its effect, so the function must not be told that it failed.
		fu.flow.flow.Stall(diag.New("tool.output.invalid", "a step's recorded output does not fit %T: %w", v, err))
	}
	return v, nil
}

// Cancel stops a timer or a step that has not been sent, and asks a child to stop. Get tells what
// came of it, and the run does not finish before that is known.
func (fu *Future[T]) Cancel() { fu.future.Cancel() }
