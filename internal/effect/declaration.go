package effect

import (
	"fmt"

	"github.com/tarski/tarski/internal/diag"
)

// Mode is a seam, or a tool's word on which seam it belongs to.
type Mode string

// The modes.
const (
	// Undeclared tools work on both seams.
	Undeclared Mode = ""
	// Journaled calls are admitted effects: on record before they run, and never run again once they have.
	Journaled Mode = "journaled"
	// Ambient calls leave no trace, and so may not enter an execution.
	Ambient Mode = "ambient"
)

// Declaration is what is said once about a tool. The registry's copy is the one enforced.
type Declaration struct {
	// Mode pins the tool to a seam. Declare it when the other seam would break recovery or replay.
	Mode Mode
	// Idempotent makes an attempt of unknown outcome safe to repeat. Without it, such an attempt parks.
	Idempotent bool
	// Egress lists the hosts that the HTTP client handed to the tool may reach. The default is none.
	Egress []string
	// Errors are the tool's typed failures. One that it returns is recorded as a refusal, and is
	// the same error on replay. Any other error leaves the outcome unknown.
	Errors []error
}

// Seam returns the seam that a surface sends the tool's calls through.
func (d Declaration) Seam() Mode {
	if d.Mode == Ambient {
		return Ambient
	}
	return Journaled
}

// ModeViolationError says that a tool was called through the seam that it is declared not to
// use. It is the caller's mistake and not a lack of authority, so nothing is recorded.
type ModeViolationError struct {
	ToolID    string `json:"tool_id"`
	Declared  Mode   `json:"declared"`
	Attempted Mode   `json:"attempted"`
}

func (e *ModeViolationError) Error() string { return e.Unwrap().Error() }

// Unwrap returns the error with its code, effect.mode.violation.
func (e *ModeViolationError) Unwrap() error {
	return &diag.Error{
		Code:    "effect.mode.violation",
		Message: fmt.Sprintf("the tool %q is %s, and was called through the %s seam", e.ToolID, e.Declared, e.Attempted),
	}
}
