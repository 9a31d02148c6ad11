package lineage

import (
	"slices"
	"time"

	"github.com/tarski/tarski/internal/app"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/record"
	"github.com/tarski/tarski/internal/value"
)

// Run is what the records say of the workflow run in a lineage. Only the lineage changes it.
type Run struct {
	Workflow string
	Parent   *record.Parent
	// Started has the input, and Cancelled and Finished a Head once they have happened.
	Started, Cancelled, Finished Event
	// Failure is why it finished without an output, and Stall why it cannot go on under the present code.
	Failure, Stall *effect.Failure
	// Stalled is the head at which it last stalled.
	Stalled uint64
	// Commands are what its function has asked for, in order.
	Commands []Command
	// Signals are in order of arrival, by name.
	Signals map[string][]Event

	// Driven is the last head that its function has been given. It is not stored.
	Driven uint64
}

// Event is a record that a workflow's function can observe.
type Event struct {
	Head uint64
	Time int64
	Data []byte
}

// Command is a step, or the mark of a patch, which has no Tool or Effect.
type Command struct {
	Name, Tool string
	Effect     *Effect
}

// Run returns the lineage's run, or nil.
func (l *Lineage) Run() *Run { return l.run }

// Name returns the name that the log was written under.
func (l *Lineage) Name() string { return l.name }

func (l *Lineage) foldRun(r *record.Record) {
	event := Event{Head: r.Head, Time: r.Time, Data: r.Run.Data}
	if r.Kind == record.KindRunStarted {
		l.run = &Run{Workflow: r.Run.Name, Parent: r.Run.Parent, Started: event}
	}
	switch run := l.run; r.Kind {
	case record.KindRunSignal:
		put(&run.Signals, r.Run.Name, append(run.Signals[r.Run.Name], event))
	case record.KindRunCancelled:
		run.Cancelled = event
	case record.KindRunPatched:
		run.Commands = append(run.Commands, Command{Name: r.Run.Name})
	case record.KindRunFinished:
		run.Finished, run.Failure = event, r.Run.Failure
	case record.KindRunStalled, record.KindRunResumed:
		id := l.holdID("workflow")
		l.lift(id)
		if run.Stall = r.Run.Failure; run.Stall != nil {
			run.Stalled = r.Head
			l.raise(&hold{id: id, code: run.Stall.Code, detail: run.Stall.Message, scope: holdsNothing})
		}
	}
}

func (l *Lineage) foldStep(e *Effect) {
	l.run.Commands = append(l.run.Commands, Command{Name: e.row[0].String(), Tool: CalledTool(e.terms.Intent), Effect: e})
}

func (l *Lineage) commitRun(kind string, run record.Run, by Operator, now time.Time) {
	l.advance(now)
	r := by.sign(l.record(kind))
	r.Run = &run
	l.commit(r, app.Mapped{})
}

// StartRun makes the lineage a run, unless it is that very run already.
func (l *Lineage) StartRun(workflow string, input []byte, parent *record.Parent, actor string, now time.Time) error {
	if l.run == nil {
		l.commitRun(record.KindRunStarted, record.Run{Name: workflow, Data: input, Parent: parent}, Operator{Actor: actor}, now)
		return nil
	}
	if fingerprint(workflow, input) != fingerprint(l.run.Workflow, l.run.Started.Data) {
		return diag.New("workflow.id.conflict", "the run %q was started with another workflow or input", l.stored).
			WithClass(diag.Conflict).WithHint("a name stands for one run for good; give this one a name of its own")
	}
	return nil
}

// NoSuchRun returns the error for a lineage that is not a run.
func NoSuchRun(name string) error {
	return diag.New("workflow.run.not_found", "no workflow has been started as %q", name).WithClass(diag.NotFound)
}

func (l *Lineage) unfinished() error {
	switch {
	case l.run == nil:
		return NoSuchRun(l.stored)
	case l.run.Finished.Head != 0:
		return diag.New("workflow.run.finished", "the run %q has finished", l.stored).WithClass(diag.Conflict)
	}
	return nil
}

// Signal records a signal, given as an observation whose kind is the signal's name. It is kept
// until the run waits for it.
func (l *Lineage) Signal(o Observation, actor string, now time.Time) (Appended, error) {
	r := &record.Record{Kind: record.KindRunSignal, ID: o.ID, Actor: actor, Run: &record.Run{Name: o.Kind, Data: o.Payload}}
	if first, refused := l.repeats(r); refused != nil {
		return first, refused
	} else if first.Duplicate {
		return first, nil
	}
	if err := l.unfinished(); err != nil {
		return Appended{}, err
	}
	l.advance(now)
	l.Classify(o.Fields.Class())
	r.Head, r.Time = l.head+1, now.UnixMilli()
	l.commit(r, app.Mapped{})
	return Appended{Head: r.Head}, nil
}

// CancelRun asks the run to stop. Its function decides how it ends, unless it has stalled.
func (l *Lineage) CancelRun(by Operator, now time.Time) error {
	if l.run != nil && l.run.Cancelled.Head != 0 && l.run.Stall == nil {
		return nil
	}
	err := l.unfinished()
	if err == nil {
		l.commitRun(record.KindRunCancelled, record.Run{}, by, now)
	}
	return err
}

// Step admits the run's next command.
func (l *Lineage) Step(t *Target, name string, input []byte, now time.Time) (*Effect, error) {
	return l.ask(t, t.step(), value.Row{value.Text(name), value.Int(int64(len(l.run.Commands) + 1))}, input, "", now)
}

// Patch records, as the run's next command, that it took the new side of a change to its code.
func (l *Lineage) Patch(name string, now time.Time) {
	l.commitRun(record.KindRunPatched, record.Run{Name: name}, Operator{}, now)
}

// StallRun holds the run's steps because the present code cannot go on with it, or with nil ends that hold.
func (l *Lineage) StallRun(why *effect.Failure, now time.Time) {
	switch was := l.run.Stall; {
	case why == nil && was != nil:
		l.commitRun(record.KindRunResumed, record.Run{}, Operator{}, now)
	case why != nil && (was == nil || was.Error() != why.Error()):
		l.commitRun(record.KindRunStalled, record.Run{Failure: why}, Operator{}, now)
	}
}

// FinishRun records how the run ended, and cancels its timers. Its other steps run on.
func (l *Lineage) FinishRun(output []byte, failure *effect.Failure, now time.Time) {
	for _, c := range l.run.Commands {
		if c.Effect != nil && c.Effect.isTimer() {
			l.Withdraw(c.Effect, now)
		}
	}
	l.commitRun(record.KindRunFinished, record.Run{Data: output, Failure: failure}, Operator{}, now)
}

// summarise adds the run to a summary. One whose function has not seen the head, or has stalled,
// is loaded at the next start, which may have the code for it.
func (run *Run) summarise(s *Summary, head uint64) {
	if run != nil && run.Finished.Head == 0 {
		s.Open++
		s.Active = s.Active || run.Driven != head || run.Stall != nil
	}
}

// StuckStep returns a step of the run that only an operator can move, or nil.
func (l *Lineage) StuckStep() *Effect {
	if l.troubled == 0 && len(l.wide) == 0 {
		return nil
	}
	for _, c := range slices.Backward(l.run.Commands) {
		if c.Effect == nil {
			continue
		}
		if a, _ := l.Answer(c.Effect.id); a.Stuck {
			return c.Effect
		}
	}
	return nil
}
