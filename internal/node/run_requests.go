package node

import (
	"context"

	"github.com/tarski/tarski/internal/lineage"
)

// StartRun starts a workflow, and shows its run once that is on disk.
func (n *Node) StartRun(ctx context.Context, s Start) (lineage.RunView, error) {
	return atOwner(ctx, n, s.Lineage, startRequest(s))
}

type startRequest Start

func (startRequest) kind() kind { return kind{"start", true} }

func (r startRequest) run(ctx context.Context, n *Node) (lineage.RunView, error) {
	return n.startRunHere(ctx, Start(r))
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

// Signal sends a run a signal: an observation whose kind is the signal's name.
func (n *Node) Signal(ctx context.Context, name string, signal lineage.Observation, actor string) (lineage.Appended, error) {
	return atOwner(ctx, n, name, signalRequest{name, actor, signal})
}

type signalRequest struct {
	Lineage, Actor string
	Signal         lineage.Observation
}

func (signalRequest) kind() kind { return kind{name: "signal"} }

func (r signalRequest) run(ctx context.Context, n *Node) (lineage.Appended, error) {
	return n.signalHere(ctx, r.Lineage, r.Signal, r.Actor)
}

// CancelRun asks a run to stop, and shows it afterwards.
func (n *Node) CancelRun(ctx context.Context, name string, by lineage.Operator) (lineage.RunView, error) {
	return atOwner(ctx, n, name, cancelRequest{name, by})
}

type cancelRequest struct {
	Lineage string
	By      lineage.Operator
}

func (cancelRequest) kind() kind { return kind{name: "cancel"} }

func (r cancelRequest) run(ctx context.Context, n *Node) (lineage.RunView, error) {
	return n.cancelRunHere(ctx, r.Lineage, r.By)
}
