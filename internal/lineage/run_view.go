package lineage

import (
	"encoding/json"
	"time"

	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/record"
	"github.com/tarski/tarski/internal/value"
)

// RunStates are the states that a RunView can have. The first two are open.
var RunStates = []string{"running", "stalled", "succeeded", "failed", "cancelled"}

// RunView is a workflow run as operators are shown it.
type RunView struct {
	Lineage  string `json:"lineage"`
	Workflow string `json:"workflow"`
	State    string `json:"state"`
	// Cancelling is true from a request to cancel until the run ends.
	Cancelling bool            `json:"cancelling,omitempty"`
	Started    time.Time       `json:"started"`
	Finished   time.Time       `json:"finished,omitzero"`
	Input      json.RawMessage `json:"input"`
	Output     json.RawMessage `json:"output,omitempty"`
	// Error is why it failed, or has stalled.
	Error  *effect.Failure `json:"error,omitempty"`
	Parent *record.Parent  `json:"parent,omitempty"`
	// Steps counts its steps and patches so far.
	Steps int `json:"steps"`

	// Real is set if the view is masked.
	Real *RunView `json:"-" cbor:"real,omitempty"`
}

// RunView shows the lineage's run.
func (l *Lineage) RunView() (RunView, error) {
	run := l.run
	if run == nil {
		return RunView{}, NoSuchRun(l.stored)
	}
	v := RunView{
		Lineage: l.stored, Workflow: run.Workflow, State: "running", Parent: run.Parent, Steps: len(run.Commands),
		Started: record.Moment(run.Started.Time), Finished: record.Moment(run.Finished.Time),
		Input: value.Portable(run.Started.Data), Output: value.Portable(run.Finished.Data), Error: run.Failure,
		Cancelling: run.Cancelled.Head != 0 && run.Finished.Head == 0,
	}
	switch {
	case run.Failure != nil && run.Failure.Code == CodeCancelled && run.Cancelled.Head != 0:
		v.State = "cancelled"
	case run.Failure != nil:
		v.State = "failed"
	case run.Finished.Head != 0:
		v.State = "succeeded"
	case run.Stall != nil:
		v.State, v.Error = "stalled", run.Stall
	}
	return l.maskRun(v), nil
}
