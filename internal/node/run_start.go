package node

import (
	"context"

	"github.com/tarski/tarski/internal/app/access"
	"github.com/tarski/tarski/internal/classify"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/record"
)

// Start is a request to start a workflow.
type Start struct {
	Workflow string
	// Lineage names the run. Starting it again with the same workflow and input changes nothing.
	Lineage string
	// Input is JSON.
	Input []byte
	Actor string
	// Trusted marks input that is known to be well formed.
	Trusted bool
	// Class is what the caller knows of the input, beside what the workflow declares.
	Class classify.Class
}

// StartRun starts a workflow, and shows its run once that is on disk.
func (n *Node) StartRun(ctx context.Context, s Start) (lineage.RunView, error) {
	return atOwner(ctx, n, s.Lineage, startRequest(s))
}

type startRequest Start

func (startRequest) kind() kind { return kind{"start", true} }

func (r startRequest) run(ctx context.Context, n *Node) (view lineage.RunView, err error) {
	s := Start(r)
	if err := n.checkStart(ctx, &s); err != nil {
		return view, err
	}
	return n.changeRun(ctx, s.Lineage, func(l *lineage.Lineage) error {
		return n.beginRun(l, s, nil)
	})
}

func (n *Node) checkStart(ctx context.Context, s *Start) error {
	if err := n.authoriseJournaled(ctx, access.Need{Verb: access.Start, Subject: s.Workflow, Lineage: s.Lineage}); err != nil {
		return err
	}
	s.Actor = actorOf(ctx, s.Actor)
	definition, err := n.catalog.Workflow(s.Workflow)
	if err == nil {
		err = lineage.CheckName(s.Lineage)
	}
	if err == nil {
		err = effect.CheckSize(s.Input)
	}
	if err == nil && !s.Trusted {
		s.Input, err = vet(s.Input, definition.CheckInput)
	}
	if err == nil {
		err = definition.Secrets.CheckSecrets(s.Input)
	}
	return err
}

// beginRun starts a run, classified as its workflow's types say.
func (n *Node) beginRun(l *lineage.Lineage, s Start, parent *record.Parent) error {
	l.Classify(s.Class)
	if d := n.catalog.workflows[s.Workflow]; d != nil {
		l.Classify(d.Class)
	}
	return l.StartRun(s.Workflow, s.Input, parent, s.Actor, n.now())
}

// RunToEnd starts a workflow and returns its output. If it fails the error is an *effect.Failure.
// It does not wait for an operator: a step that needs one gives a *Stuck, and a stalled run its cause.
func (n *Node) RunToEnd(ctx context.Context, s Start) ([]byte, error) {
	return atOwner(ctx, n, s.Lineage, awaitRequest{Run: s, Starts: true})
}

// AwaitRun returns the output of a run of the named workflow, however long it and its operators take.
func (n *Node) AwaitRun(ctx context.Context, name, workflow string) ([]byte, error) {
	return atOwner(ctx, n, name, awaitRequest{Run: Start{Lineage: name, Workflow: workflow}})
}

type awaitRequest struct {
	Run    Start
	Starts bool
}

func (awaitRequest) kind() kind { return kind{"await", true} }

func (r awaitRequest) run(ctx context.Context, n *Node) ([]byte, error) {
	if r.Starts {
		return n.runToEndHere(ctx, r.Run)
	}
	return n.awaitRunHere(ctx, r.Run.Lineage, r.Run.Workflow)
}

func (n *Node) runToEndHere(ctx context.Context, s Start) ([]byte, error) {
	if err := n.checkStart(ctx, &s); err != nil {
		return nil, err
	}
	return n.awaitRun(ctx, s.Lineage, false, func(l *lineage.Lineage) error {
		return n.beginRun(l, s, nil)
	})
}

func (n *Node) awaitRunHere(ctx context.Context, name, workflow string) ([]byte, error) {
	if err := authorise(ctx, access.Read, name); err != nil {
		return nil, err
	}
	if err := lineage.CheckName(name); err != nil {
		return nil, err
	}
	return n.awaitRun(ctx, name, true, func(l *lineage.Lineage) error {
		if run := l.Run(); run == nil || run.Workflow != workflow {
			return lineage.NoSuchRun(name)
		}
		return nil
	})
}

func (n *Node) awaitRun(ctx context.Context, name string, patient bool, first func(*lineage.Lineage) error) (output []byte, err error) {
	var ending error
	var class classify.Class
	err = n.await(ctx, name, func(t *turn) (string, error) { return "", first(t.state) }, func(h *handle) bool {
		run := h.state.Run()
		output, ending, class = run.Finished.Data, nil, h.state.Class()
		switch {
		case run.Failure != nil:
			ending = run.Failure
		case run.Finished.Head != 0:
			return true
		case h.state.Detached():
			ending = diag.New("workflow.detached", "%q is a fork or import, in which nothing runs", name).WithClass(diag.Conflict)
		case patient:
		case run.Stall != nil:
			ending = diag.New(run.Stall.Code, "the run %q has stalled: %s", name, run.Stall.Message).WithClass(diag.Conflict)
			diag.From(ending).Classified = class != classify.Public
		default:
			if step := h.state.StuckStep(); step != nil {
				ending = stuckAt(h, step.ID()).shownTo(ctx)
			}
		}
		return ending != nil
	})
	if err != nil {
		return nil, err
	}
	return answered(ctx, nil, class, output, ending)
}
