package tarski

import (
	"context"
	"encoding/json"
	"errors"
	"reflect"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/node"
	"github.com/tarski/tarski/internal/schema"
	"github.com/tarski/tarski/internal/workflow"
)

// Workflow is a Go function that outlives crashes and deploys. Each run is a lineage.
//
// The function is run again from the top whenever its run is loaded, and is given the recorded
// result of each step that it has taken. So it must be deterministic: it touches the world, the
// clock and chance only through its [Flow], and starts no goroutines.
type Workflow[In, Out any] struct {
	name, description string
	run               func(*Flow, In) (Out, error)
	declared          []error
}

// NewWorkflow makes a workflow of a function. declared are its typed failures, as in [Declaration.Errors].
func NewWorkflow[In, Out any](name string, run func(*Flow, In) (Out, error), declared ...error) *Workflow[In, Out] {
	return &Workflow[In, Out]{name: name, run: run, declared: declared}
}

// Describe sets the description that is shown to those who list workflows, and returns w.
func (w *Workflow[In, Out]) Describe(description string) *Workflow[In, Out] {
	w.description = description
	return w
}

func (w *Workflow[In, Out]) define(c *node.Config) error {
	signature, err := signatureOf[In, Out](w.declared)
	if err != nil {
		return err
	}
	c.Signals = signals.of
	c.Workflows = append(c.Workflows, &workflow.Definition{
		Name: w.name, Description: w.description, Errors: w.declared, CheckInput: checkAs[In]("workflow.input.invalid"), Run: w.play,
		Class: signature.Class(), Secrets: signature.In,
		InputSchema: schema.OfInput(reflect.TypeFor[In]()), OutputSchema: schema.OfOutput(reflect.TypeFor[Out]()),
	})
	return checkDeclared(w.name, w.declared)
}

func (w *Workflow[In, Out]) play(flow *workflow.Flow, input []byte) ([]byte, *effect.Failure) {
	in, err := decode[In](input)
	if err != nil {
		flow.Stall(diag.New("workflow.input.invalid", "the run's input does not fit %T: %w", in, err))
	}
	out, err := w.run(&Flow{flow: flow}, in)
	if err != nil {
		return nil, w.failure(err)
	}
	output, err := encodeOutput(out)
	if err != nil {
		flow.Stall(diag.New("workflow.output.invalid", "%w", err))
	}
	flow.Classify(classOf[Out](out))
	return output, nil
}

// failure keeps the type of a declared error, and of a step's failure that the function passes on.
func (w *Workflow[In, Out]) failure(err error) *effect.Failure {
	if own := asDeclared(w.name, w.declared, err); own != nil {
		return own
	}
	if step, ok := errors.AsType[*Failure](err); ok {
		return &effect.Failure{Code: step.Code, Message: err.Error(), Source: step.recorded.Source, Data: step.recorded.Data}
	}
	if common := asDeclared("", builtIn, err); common != nil {
		return common
	}
	if coded, ok := errors.AsType[*diag.Error](err); ok {
		return &effect.Failure{Code: coded.Code, Message: coded.Message}
	}
	return &effect.Failure{Code: "workflow.failed", Message: err.Error()}
}

// Run starts the run with this name, unless it has been started, and returns its result. The same
// name with another workflow or input is the error "workflow.id.conflict".
//
// Only a [*Failure] means that the run failed. After any other error it goes on, or waits: a
// [*PendingError] says that a step needs an operator. Run it again, or use Result.
func (w *Workflow[In, Out]) Run(ctx context.Context, rt *Runtime, name string, in In) (Out, error) {
	return through[Out](rt, in, func(input []byte) ([]byte, error) { return rt.node.RunToEnd(ctx, w.start(name, in, input)) })
}

// Start is Run without the wait: it returns once the start is on disk.
func (w *Workflow[In, Out]) Start(ctx context.Context, rt *Runtime, name string, in In) error {
	input, err := encodeInput(in)
	if err == nil {
		_, err = rt.node.StartRun(ctx, w.start(name, in, input))
	}
	return err
}

func (w *Workflow[In, Out]) start(name string, in In, input []byte) node.Start {
	return node.Start{Workflow: w.name, Lineage: name, Input: input, Actor: actor, Trusted: true, Class: classOf[Out](in)}
}

// Result waits for a run that has been started to finish, however long it and its operators take.
func (w *Workflow[In, Out]) Result(ctx context.Context, rt *Runtime, name string) (Out, error) {
	return through[Out](rt, nil, func([]byte) ([]byte, error) { return rt.node.AwaitRun(ctx, name, w.name) })
}

// Execute runs the workflow as a child of another, in a lineage of its own, and waits for its result.
func (w *Workflow[In, Out]) Execute(f *Flow, step string, in In) (Out, error) {
	return w.Go(f, step, in).Get()
}

// Go is Execute without the wait. A child runs on if its parent finishes first, and is cancelled with it.
func (w *Workflow[In, Out]) Go(f *Flow, step string, in In) *Future[Out] {
	input, err := encodeInput(in)
	if err != nil {
		return &Future[Out]{flow: f, future: f.flow.Failed(err)}
	}
	f.flow.Classify(classOf[Out](in))
	// The child's name is part of the step's, so that replay notices another child in its place.
	return startStep[Out](f, step+"/"+w.name, workflow.StartTool, struct {
		Workflow string          `json:"workflow"`
		Input    json.RawMessage `json:"input"`
	}{w.name, input}, nil)
}

// Cancel asks a run to stop. Its waits and the steps that have not been sent fail with
// [ErrCancelled], and so do later ones outside [Flow.Shield]. A step in flight keeps its result.
func (rt *Runtime) Cancel(ctx context.Context, run, reason string) error {
	_, err := rt.node.CancelRun(ctx, run, lineage.Operator{Actor: actor, Reason: reason})
	return err
}
