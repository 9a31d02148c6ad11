// Package workflow replays a Go function against its lineage. The function is to a run what rules
// are to other lineages: it only asks for admissions, and is given only what the records say.
//
// It runs as a coroutine of whoever holds the lineage, so a step's receipt and the admission of
// the next step share a commit. The package does no I/O and reads no clock.
package workflow

import (
	"encoding/json"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"time"

	"github.com/tarski/tarski/internal/classify"
	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/lineage"
)

// Definition is a workflow.
type Definition struct {
	Name, Description         string
	InputSchema, OutputSchema json.RawMessage
	// Errors are its typed failures.
	Errors []error
	// Class is the strictest in its input, output and errors.
	Class classify.Class
	// Secrets are the fields of its input that hold only references.
	Secrets classify.Fields
	// CheckInput fails unless Run can read the input.
	CheckInput func(input []byte) error
	// Run must ask for the same steps in the same order whenever it is given the same answers.
	Run func(f *Flow, input []byte) ([]byte, *effect.Failure)
}

// Host is what runs need of the runtime.
type Host interface {
	// Workflow returns a registered workflow.
	Workflow(name string) (*Definition, error)
	// Target returns a tool that may be called through the journaled seam.
	Target(name string) (*lineage.Target, error)
	// Declared returns the typed failures of a tool or workflow.
	Declared(name string) []error
}

// Instance is the function of one run, at some point in its replay. It is not safe for concurrent use.
type Instance struct {
	host    Host
	lineage *lineage.Lineage
	run     *lineage.Run
	now     time.Time

	// flow is where the function last waited. It stays when the coroutine ends, so that the
	// function is replayed only once there is something new for it.
	flow   *Flow
	resume func() (struct{}, bool)
	stop   func()
	// closures are the bodies of the plain steps that are open, by effect id.
	closures map[string]effect.Handler
}

// New returns the instance for the run in a lineage.
func New(host Host, l *lineage.Lineage) *Instance {
	return &Instance{host: host, lineage: l, run: l.Run()}
}

// Drive runs the function until it waits for something that the lineage does not have yet.
func (in *Instance) Drive(clock func() time.Time) {
	for in.run.Finished.Head == 0 && in.run.Driven != in.lineage.Head() {
		in.now = clock()
		if in.flow == nil || in.flow.stall == nil && in.flow.first(in.flow.waiting) >= 0 {
			in.proceed()
		}
		in.run.Driven = in.lineage.Head()
		switch {
		case in.run.Finished.Head != 0:
		case in.flow.stall == nil:
			in.lineage.StallRun(nil, in.now)
			in.passOnCancel()
		case in.run.Cancelled.Head > in.run.Stalled:
			in.abandon()
		}
	}
}

func (in *Instance) proceed() {
	if in.resume == nil {
		in.flow = newFlow(in)
		in.resume, in.stop = iter.Pull(in.flow.play)
	}
	if _, waiting := in.resume(); waiting {
		return
	}
	in.resume, in.stop = nil, nil
	f := in.flow
	if in.lineage.StallRun(f.stall, in.now); f.stall == nil {
		in.finish(f.output, f.failure)
	}
}

// abandon ends a run that was cancelled while it had stalled, so its function has no say.
func (in *Instance) abandon() {
	for _, c := range in.run.Commands {
		if c.Effect != nil {
			in.withdraw(c.Effect, c.Tool)
		}
	}
	in.lineage.StallRun(nil, in.now)
	in.finish(nil, cancelled())
}

func (in *Instance) finish(output []byte, failure *effect.Failure) {
	in.lineage.FinishRun(output, failure, in.now)
	if in.run.Parent != nil {
		in.notify(ReportTool, "result", "null")
	}
}

// passOnCancel stops the steps that are no longer wanted. One in flight cannot be stopped, so
// this is tried at every head until it has settled.
func (in *Instance) passOnCancel() {
	in.flow.unwanted = slices.DeleteFunc(in.flow.dropSteps(), func(step *Future) bool {
		// A start that may have made its child goes on, so that the child is found and cancelled.
		if step.target.Name != StartTool || !step.effect.InDoubt() || step.effect.Answer().Pending {
			in.withdraw(step.effect, step.target.Name)
		}
		return step.effect.Answer().Head != 0
	})
}

// withdraw cancels a step, or the child that it has started.
func (in *Instance) withdraw(step *lineage.Effect, tool string) {
	in.lineage.Withdraw(step, in.now)
	if step.Answer().Pending && tool == StartTool {
		in.notify(CancelTool, step.ID(), strconv.Quote(step.ID()))
	}
}

// notify admits an effect of the runtime's own, which is no step. The key makes it happen once.
func (in *Instance) notify(tool, key, input string) {
	target, err := in.host.Target(tool)
	if err == nil {
		_, err = in.lineage.Call(target, key, []byte(input), "", in.now)
	}
	if err != nil {
		panic(fmt.Errorf("the host must take %s: %w", tool, err))
	}
}

// cheapReplay is the number of commands below which replaying costs less than keeping a goroutine.
const cheapReplay = 64

// Rest ends the coroutine of a function that is cheap to replay, and reports whether one is left.
func (in *Instance) Rest() (awake bool) {
	if len(in.run.Commands) < cheapReplay {
		in.Close()
	}
	return in.resume != nil
}

// Close ends the coroutine. The function's deferred calls run, and can record nothing.
func (in *Instance) Close() {
	if in.resume != nil {
		in.stop()
		in.resume, in.stop = nil, nil
	}
}

// Closure returns the body of an open plain step, or nil.
func (in *Instance) Closure(id string) effect.Handler { return in.closures[id] }
