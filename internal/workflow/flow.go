package workflow

import (
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/tarski/tarski/internal/classify"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/record"
)

// The tools that the host provides for workflows.
const (
	// StartTool starts a child run, and stays in flight until the child reports.
	StartTool = "workflow.start"
	// ReportTool delivers a finished run's result to its parent.
	ReportTool = "workflow.report"
	// CancelTool cancels the child that the effect in its input started.
	CancelTool = "workflow.cancel"
	// PlainTool runs the closure of a plain step.
	PlainTool = "workflow.step"
)

// Flow is one pass of a function over its run. All that it returns depends on the records alone.
type Flow struct {
	in    *Instance
	yield func(struct{}) bool
	// ended is true once the pass is being unwound, after which it may record nothing.
	ended bool

	// position counts the commands passed, and taken the signals of each name.
	position int
	taken    map[string]int
	names    map[string]int
	// seen is the latest record that the function has observed: its clock.
	seen     lineage.Event
	shielded int
	refused  int
	// steps are those that cancelling the run cancels, and unwanted those that are being cancelled.
	steps, unwanted []*Future
	waiting         []*Future

	output         []byte
	failure, stall *effect.Failure
}

// unwind is the panic that ends a pass early.
type unwind struct{}

func newFlow(in *Instance) *Flow { return &Flow{in: in, seen: in.run.Started} }

func (f *Flow) play(yield func(struct{}) bool) {
	f.yield = yield
	defer func() {
		if p := recover(); p != nil && !f.ended {
			f.stall = &effect.Failure{Code: "workflow.panicked", Message: fmt.Sprintf("%v, at %s", p, origin(debug.Stack()))}
		}
	}()
	definition, err := f.in.host.Workflow(f.in.run.Workflow)
	if err != nil {
		f.Stall(err)
	}
	f.Classify(definition.Class)
	f.output, f.failure = definition.Run(f, f.in.run.Started.Data)
	if recorded := f.recorded(); recorded != nil {
		f.diverge(recorded, "the function returns")
	}
	// Once the run has finished, nothing would stop these.
	for _, step := range slices.Clone(f.dropSteps()) {
		f.First(step)
	}
}

// dropSteps returns the unwanted steps, which are all but the shielded ones if the run has been cancelled.
func (f *Flow) dropSteps() []*Future {
	if f.in.run.Cancelled.Head != 0 {
		f.unwanted, f.steps = append(f.unwanted, f.steps...), nil
	}
	return f.unwanted
}

// panicking reports whether the caller is a deferred call that a panic is running. The run is about
// to stall, and what such a call recorded would keep the mended code from going on.
func (f *Flow) panicking() bool {
	f.check()
	var callers [32]uintptr
	return slices.Contains(callers[:runtime.Callers(3, callers[:])], inPanic)
}

// inPanic is the place from which a panic calls deferred functions.
var inPanic = func() (pc uintptr) {
	defer func() {
		var caller [1]uintptr
		runtime.Callers(2, caller[:])
		pc, _ = caller[0], recover()
	}()
	panic(unwind{})
}()

// origin returns the place in a stack trace that panicked.
func origin(stack []byte) string {
	_, below, _ := strings.Cut(string(stack), "\npanic(")
	for line := range strings.Lines(below) {
		if place, isFile := strings.CutPrefix(line, "\t"); isFile && !strings.Contains(place, "runtime/") {
			return strings.Fields(place)[0]
		}
	}
	return "an unknown place"
}

// Stall stops the run, without failing it, until code that can go on with it is deployed.
func (f *Flow) Stall(why error) {
	f.check()
	problem := diag.From(why)
	f.stall, f.ended = &effect.Failure{Code: problem.Code, Message: problem.Message}, true
	panic(unwind{})
}

// check keeps deferred calls, and a function that recovers, from going on with a pass that has ended.
func (f *Flow) check() {
	if f.ended {
		panic(unwind{})
	}
}

// recorded returns the command that the log has next, or nil if the function has caught up.
func (f *Flow) recorded() *lineage.Command {
	f.check()
	if commands := f.in.run.Commands; f.position < len(commands) {
		return &commands[f.position]
	}
	return nil
}

func (f *Flow) diverge(expected *lineage.Command, actual string) {
	f.Stall(diag.New("workflow.diverged", "at step %d the log has %s, but %s; the run goes on when the earlier code is back",
		f.position+1, describe(expected.Name, expected.Tool), actual))
}

func describe(name, tool string) string {
	if tool == "" {
		return fmt.Sprintf("the patch %q", name)
	}
	return fmt.Sprintf("%q (%s)", name, tool)
}

// Name returns the name of the run's lineage.
func (f *Flow) Name() string { return f.in.lineage.Name() }

// Now returns the time of the latest record that the function has waited for, or of the start.
func (f *Flow) Now() time.Time { return record.Moment(f.seen.Time) }

// Declared returns the typed failures of a tool or workflow, as registered.
func (f *Flow) Declared(name string) []error { return f.in.host.Declared(name) }

// Classify says that what the function asks for next holds a value of a class.
func (f *Flow) Classify(c classify.Class) { f.in.lineage.Classify(c) }

// Shield runs do with the run's cancellation kept from its steps and waits.
func (f *Flow) Shield(do func()) {
	f.shielded++
	defer func() { f.shielded-- }()
	do()
}

// Patched reports whether the run takes the new side of a change: it does unless it has gone past this place without.
func (f *Flow) Patched(name string) bool {
	switch recorded := f.recorded(); {
	case recorded == nil:
		f.in.lineage.Patch(name, f.in.now)
	case recorded.Tool != "" || recorded.Name != name:
		return false
	}
	f.position++
	return true
}

// Step asks for a call to a tool. body is the closure of a plain step, else nil. Nothing is
// recorded for a step that fails at once: on the wrong seam, with bad input, or after a cancel.
func (f *Flow) Step(name, tool string, input []byte, body effect.Handler) *Future {
	if f.panicking() {
		return f.Failed(&effect.Failure{Code: "workflow.panicked", Message: "no step is taken during a panic"})
	}
	if cancel := f.in.run.Cancelled.Head; cancel != 0 && cancel <= f.seen.Head && f.shielded == 0 {
		f.noteRefusal()
		return f.Failed(cancelled())
	}
	target, err := f.in.host.Target(tool)
	if _, wrongSeam := errors.AsType[*effect.ModeViolationError](err); wrongSeam {
		return f.Failed(err)
	} else if err != nil {
		f.Stall(err)
	}
	step, err := f.admit(name, target, input)
	if err != nil {
		return f.Failed(err)
	}
	f.position++
	future := &Future{flow: f, effect: step, target: target}
	if f.shielded == 0 {
		f.steps = append(f.steps, future)
	}
	if body != nil && step.Answer().Head == 0 {
		if f.in.closures == nil {
			f.in.closures = map[string]effect.Handler{}
		}
		f.in.closures[step.ID()] = body
	}
	return future
}

// admit returns the step's effect: the one in the log, or a new one.
func (f *Flow) admit(name string, target *lineage.Target, input []byte) (*lineage.Effect, error) {
	recorded := f.recorded()
	if recorded == nil {
		f.in.lineage.StallRun(nil, f.in.now)
		return f.in.lineage.Step(target, name, input, f.in.now)
	}
	same := recorded.Name == name && recorded.Tool == target.Name
	if same && recorded.Effect.HasInput(input) {
		return recorded.Effect, nil
	}
	// The log has no trace of a step whose input was refused.
	if _, err := target.Freeze(effect.Input{Tenant: lineage.Tenant(f.Name()), JSON: input, Time: f.seen.Time}); err != nil {
		return nil, err
	}
	// A deploy may change a step's input, but steps that share a name have nothing else to tell
	// them apart: a loop over a map would give each the other's result.
	actual := "the code asks for " + describe(name, target.Name)
	if !same {
		f.diverge(recorded, actual)
	}
	if f.namesakes(name) > 1 {
		f.diverge(recorded, actual+" with another input")
	}
	return recorded.Effect, nil
}

func (f *Flow) namesakes(name string) int {
	if f.names == nil {
		f.names = map[string]int{}
		for _, c := range f.in.run.Commands {
			f.names[c.Name]++
		}
	}
	return f.names[name]
}

// noteRefusal stops a function that loops for ever on a cancel, which would keep its lineage locked.
func (f *Flow) noteRefusal() {
	if f.refused++; f.refused > 1_000_000 {
		f.Stall(diag.New("workflow.cancel.ignored", "the function keeps going after its run was cancelled"))
	}
}

func cancelled() *effect.Failure {
	return &effect.Failure{Code: lineage.CodeCancelled, Message: "the run was cancelled"}
}
