package tarski

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"time"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/node"
	"github.com/tarski/tarski/internal/schema"
)

// Mode is a seam, or a tool's word on which seam it belongs to.
type Mode = effect.Mode

// The modes. A tool that declares neither works on both seams.
const (
	// Journaled calls are on record before they run, and never run again once they have.
	Journaled = effect.Journaled
	// Ambient calls leave no trace, and so cannot be part of a workflow or an intent.
	Ambient = effect.Ambient
)

// ModeViolationError says that a tool was called through the seam that it is declared not to
// use. Nothing is recorded.
type ModeViolationError = effect.ModeViolationError

// Declaration is what is said once about a tool. The copy that was registered is the one
// enforced, whatever a caller's handle says.
type Declaration struct {
	// Mode pins the tool to one seam. Leave it out if both are legitimate.
	Mode Mode
	// Idempotent says that running it twice does no harm. By default it does: an attempt that a
	// crash or an undeclared error cuts short then parks for an operator, and is not run again.
	Idempotent bool
	// Egress lists the hosts that [HTTPClient] may reach from this tool. The default is none. They
	// are reached by HTTPS at public addresses, unless an entry says otherwise: "http://127.0.0.1:8080".
	Egress []string
	// Errors are its typed failures, each a sentinel or a value of a type that implements [CodedError].
	// One that it returns fails the call for good, and is the same error on replay.
	Errors []error

	// Description is shown to those who list tools, agents among them.
	Description string
	// Timeout ends an attempt's context. The default is none, and Close waits for every attempt.
	Timeout time.Duration
	// MaxAttempts bounds retries, which wait 1s, 2s, 4s and so on up to an hour. The default is 25.
	MaxAttempts int
	// Queue names its work queue, which the manifest may configure. The default has the tool's
	// name and runs 64 attempts at a time.
	Queue string
}

// Definition is what a [Config] registers: a [Tool], a [Workflow], a [Middleware], a [Secret], a
// [ClaimCheck] or a [Digest]. Only this package implements it.
type Definition interface {
	define(c *node.Config) error
}

// Without this, a linter takes the error of their define for needless.
var _ = []Definition{Middleware(nil), ClaimCheck{}}

func init() { node.Unseal = func(public any) node.Definition { return public.(Definition).define } }

// Tool is a typed handle on a tool. Its input and output are stored as JSON.
type Tool[In, Out any] struct {
	name        string
	run         func(context.Context, In) (Out, error)
	declaration Declaration
}

// NewTool makes a tool of a function.
func NewTool[In, Out any](name string, run func(context.Context, In) (Out, error), d Declaration) *Tool[In, Out] {
	return &Tool[In, Out]{name: name, run: run, declaration: d}
}

// ToolNamed returns a handle on a tool that is registered otherwise, such as one in the manifest.
func ToolNamed[In, Out any](name string) *Tool[In, Out] { return &Tool[In, Out]{name: name} }

func (t *Tool[In, Out]) define(c *node.Config) error {
	if t.run == nil {
		return diag.New("tool.invalid", "the tool %q has no function to register", t.name)
	}
	d := t.declaration
	signature, err := signatureOf[In, Out](d.Errors)
	if err != nil {
		return err
	}
	attempt, err := withEgress(c, t.name, d, handler(t.name, d, t.run))
	if err != nil {
		return err
	}
	retry, queue := effect.DefaultRetry(), effect.DefaultQueue(cmp.Or(d.Queue, t.name))
	if d.MaxAttempts > 0 {
		retry.MaxAttempts = d.MaxAttempts
	}
	c.Tools = append(c.Tools, effect.Offer{
		Callable: effect.Callable{
			Name: t.name, Description: d.Description, Retry: retry, Queue: &queue, Signature: signature,
			InputSchema: schema.OfInput(reflect.TypeFor[In]()), OutputSchema: schema.OfOutput(reflect.TypeFor[Out]()),
			Freeze: effect.Passing(t.name, effect.Safety{Repeatable: d.Idempotent}), Output: effect.OutputMember,
			CheckInput: checkAs[In]("tool.input.invalid"), CheckOutput: checkAs[Out]("tool.output.invalid"),
		},
		Declaration: effect.Declaration{Mode: d.Mode, Idempotent: d.Idempotent, Egress: d.Egress, Errors: d.Errors},
		Tool:        attempt,
	})
	return checkDeclared(t.name, d.Errors)
}

// handler makes attempts of a function, and puts each in its class.
func handler[In, Out any](name string, d Declaration, run func(context.Context, In) (Out, error)) effect.Handler {
	signature, _ := signatureOf[In, Out](d.Errors) // a bad tag fails the definition, or the output
	class := signature.Class()
	return func(ctx context.Context, call effect.Call) (result effect.Result) {
		defer func() { result.Class = max(result.Class, class) }()
		in, err := decode[In](call.Request.Input)
		if err != nil {
			return effect.Result{Outcome: effect.Refused, Code: "tool.input.invalid", Detail: err.Error()}
		}
		ctx = &attemptContext{node.InProcess(ctx), call.Request.Tool, call.Effect}
		if d.Timeout > 0 {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, d.Timeout)
			defer cancel()
		}
		out, err := run(ctx, in)
		if err != nil {
			return outcomeOf(name, d.Errors, err)
		}
		output, err := encodeOutput(out)
		if err != nil {
			return effect.Result{Outcome: effect.Done, Code: "tool.output.invalid", Detail: err.Error()}
		}
		result = effect.Returned(output)
		if signature.Open {
			result.Class = classOf[Out](out)
		}
		return result
	}
}

func outcomeOf(name string, declared []error, err error) effect.Result {
	if _, untouched := errors.AsType[notTaken](err); untouched {
		return effect.Result{Outcome: effect.NotTaken, Code: "tool.not_taken", Detail: err.Error()}
	}
	if failure := asDeclared(name, declared, err); failure != nil {
		return failure.Result()
	}
	return effect.Result{Outcome: effect.Unknown, Code: "tool.error", Detail: err.Error()}
}

// NotTaken wraps an error to say that the attempt certainly changed nothing, so that even a tool
// that is not idempotent is tried again.
func NotTaken(err error) error { return notTaken{err} }

type notTaken struct{ error }

func (e notTaken) Unwrap() error { return e.error }

type attemptKey struct{}

// attemptContext is a tool's context. It is its own value, which spares every attempt an allocation.
type attemptContext struct {
	context.Context
	tool, key string
}

func (a *attemptContext) Value(key any) any {
	if key == (attemptKey{}) {
		return a
	}
	return a.Context.Value(key)
}

// Key returns, inside a tool, a key that is the same for every attempt at one journaled call and
// differs from every other's. Give it to a provider as an idempotency key. It is "" on the ambient seam.
func Key(ctx context.Context) string {
	if attempt, ok := ctx.Value(attemptKey{}).(*attemptContext); ok {
		return attempt.key
	}
	return ""
}

// Execute calls the tool as a step of a workflow, and waits for its result. On replay it gives
// the recorded result. A failure is a [*Failure]. While an attempt is parked, the workflow waits.
func (t *Tool[In, Out]) Execute(f *Flow, step string, in In) (Out, error) {
	return t.Go(f, step, in).Get()
}

// Go is Execute without the wait, for steps that run side by side.
func (t *Tool[In, Out]) Go(f *Flow, step string, in In) *Future[Out] {
	return startStep[Out](f, step, t.name, in, nil)
}

// Call calls the tool on the journaled seam, in a lineage and outside any workflow. With the same
// key and input it returns the first call's result; "" stands for a fresh key. A call that needs
// an operator gives a [*PendingError]. If ctx ends first, the call goes on.
func (t *Tool[In, Out]) Call(ctx context.Context, rt *Runtime, lineage, key string, in In) (Out, error) {
	return through[Out](rt, in, func(input []byte) ([]byte, error) {
		return rt.node.Execute(ctx, node.Call{Tool: t.name, Lineage: lineage, Key: key, Input: input, Actor: actor, Trusted: true, Class: classOf[Out](in)})
	})
}

// InvokeTransient calls the tool once on the ambient seam, as of the lineage "main". Nothing is
// recorded, queued or retried.
func (t *Tool[In, Out]) InvokeTransient(ctx context.Context, rt *Runtime, in In) (Out, error) {
	return t.InvokeTransientIn(ctx, rt, "", in)
}

// InvokeTransientIn is InvokeTransient for a tool that reads another lineage, or its tenant's state or credential.
func (t *Tool[In, Out]) InvokeTransientIn(ctx context.Context, rt *Runtime, lineage string, in In) (Out, error) {
	return through[Out](rt, in, func(input []byte) ([]byte, error) {
		return rt.node.InvokeTransient(ctx, node.Call{Tool: t.name, Lineage: lineage, Input: input, Actor: actor, Trusted: true})
	})
}
