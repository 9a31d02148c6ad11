package tarski

import "github.com/tarski/tarski/internal/capability/sandbox"

// Script is Starlark that defines main(input), with the input to give it.
type Script[In any] struct {
	Source string `json:"script"`
	Input  In     `json:"input"`
	// Steps defaults to 10 million, and is at most a billion.
	Steps int64 `json:"steps,omitempty"`
	// TimeoutMS defaults to 10 seconds, and is at most a minute.
	TimeoutMS int64 `json:"timeout_ms,omitempty"`
}

// Eval returns a handle on sandbox.eval, which works on both seams and needs no registering. The
// script runs in a child process, with no I/O, no clock and 256 MiB of memory.
func Eval[In, Out any]() *Tool[Script[In], Out] { return ToolNamed[Script[In], Out](sandbox.Name) }

// The typed failures of [Eval].
const (
	// ErrScriptInvalid is a script that does not compile or has no main, and ErrScriptFailed one that raised an error.
	ErrScriptInvalid = sandbox.ErrInvalid
	ErrScriptFailed  = sandbox.ErrFailed
	// ErrScriptOutput is a result that JSON cannot hold, or one of more than 10 MiB.
	ErrScriptOutput = sandbox.ErrOutput
	ErrScriptSteps  = sandbox.ErrSteps
	ErrScriptTime   = sandbox.ErrTime
	ErrScriptMemory = sandbox.ErrMemory
)
