package record

import (
	"encoding/json"

	"github.com/tarski/tarski/internal/effect"
)

// The kinds of a workflow run's own records. Its steps are ordinary admissions.
const (
	KindRunStarted   = "runtime.workflow.started"
	KindRunSignal    = "runtime.workflow.signal"
	KindRunCancelled = "runtime.workflow.cancelled"
	KindRunPatched   = "runtime.workflow.patched"
	KindRunStalled   = "runtime.workflow.stalled"
	KindRunResumed   = "runtime.workflow.resumed"
	KindRunFinished  = "runtime.workflow.finished"
)

// Run is the subject of a runtime.workflow.* record.
type Run struct {
	// Name is that of the workflow, the signal or the patch.
	Name string `cbor:"1,keyasint,omitempty" json:"name,omitempty"`
	// Data is JSON: the run's input or output, or the signal's payload.
	Data json.RawMessage `cbor:"2,keyasint,omitempty" json:"data,omitempty"`
	// Failure is why the run stalled or failed.
	Failure *effect.Failure `cbor:"3,keyasint,omitempty" json:"failure,omitempty"`
	// Parent is the effect that started the run and waits for its result.
	Parent *Parent `cbor:"4,keyasint,omitempty" json:"parent,omitempty"`
}

func (r *Run) wellFormed() bool {
	return (r.Data == nil || json.Valid(r.Data)) && (r.Failure == nil || r.Failure.Data == nil || json.Valid(r.Failure.Data))
}

// Parent is an effect in another lineage.
type Parent struct {
	Lineage string `cbor:"1,keyasint" json:"lineage"`
	Effect  string `cbor:"2,keyasint" json:"effect"`
}
