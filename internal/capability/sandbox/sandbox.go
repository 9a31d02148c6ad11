// Package sandbox owns the sandbox.eval capability: a Starlark script, run in a child process
// that has nothing to reach and can be killed. It never sees a log.
package sandbox

import (
	"cmp"
	"encoding/json"
	"time"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/effect"
)

const (
	// Name names the capability and its tool.
	Name = "sandbox.eval"
	// Queue is the work queue of a binding that names none.
	Queue = "sandbox"
)

// Limits on one evaluation.
const (
	DefaultSteps   = 10_000_000
	MaxSteps       = 1_000_000_000
	DefaultTimeout = 10 * time.Second
	MaxTimeout     = time.Minute

	maxMemory = 256 << 20
	maxOutput = 10 << 20
)

// Error is a typed failure. Its text is its code.
type Error string

func (e Error) Error() string { return string(e) }

// The ways in which a script fails for good.
const (
	ErrInvalid Error = "sandbox.script.invalid"
	ErrFailed  Error = "sandbox.script.failed"
	ErrSteps   Error = "sandbox.limit.steps"
	ErrTime    Error = "sandbox.limit.time"
	ErrMemory  Error = "sandbox.limit.memory"
	ErrOutput  Error = "sandbox.output.invalid"
)

// Errors lists them.
var Errors = []error{ErrInvalid, ErrFailed, ErrSteps, ErrTime, ErrMemory, ErrOutput}

// Job is the input of a request. A limit of 0 stands for the default.
type Job struct {
	Script    string          `json:"script"`
	Input     json.RawMessage `json:"input,omitempty"`
	Steps     int64           `json:"steps,omitempty"`
	TimeoutMS int64           `json:"timeout_ms,omitempty"`
}

func readJob(input []byte) (j Job, err error) {
	if err := json.Unmarshal(input, &j); err != nil {
		return j, diag.New("sandbox.input.invalid", "the input is not a script with its own input: %w", err)
	}
	if j.Steps < 0 || j.Steps > MaxSteps || j.TimeoutMS < 0 || j.TimeoutMS > MaxTimeout.Milliseconds() {
		return j, diag.New("sandbox.input.invalid", "a script may be given at most %d steps and %s", MaxSteps, MaxTimeout)
	}
	if j.Input == nil {
		j.Input = []byte("null")
	}
	j.Steps, j.TimeoutMS = cmp.Or(j.Steps, DefaultSteps), cmp.Or(j.TimeoutMS, DefaultTimeout.Milliseconds())
	return j, nil
}

var request = effect.Passing(Name, effect.Safety{Read: true, Repeatable: true})

func freeze(in effect.Input) (effect.Request, error) {
	r, err := request(in)
	if err == nil {
		_, err = readJob(in.JSON)
	}
	return r, err
}

// Offer returns the pool as a tool for Go code. Outside callers reach only what a manifest declares.
func (p *Pool) Offer() effect.Offer {
	queue := effect.DefaultQueue(Queue)
	return effect.Offer{
		Callable: effect.Callable{
			Name: Name, Description: "Evaluate a Starlark script that has no I/O", Internal: true, BuiltIn: true,
			Retry: effect.DefaultRetry(), Queue: &queue, Freeze: freeze, Output: effect.OutputMember,
		},
		// It has no mode on purpose: a read path and the repair that it starts run the same script.
		Declaration: effect.Declaration{Idempotent: true, Errors: Errors},
		Tool:        p,
	}
}
