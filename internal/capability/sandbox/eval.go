package sandbox

import (
	"errors"
	"fmt"
	"slices"

	"go.starlark.net/lib/math"
	"go.starlark.net/starlark"
	"go.starlark.net/syntax"
)

const (
	entry   = "main"
	noEntry = "the script must define main(input)"
)

var (
	dialect = &syntax.FileOptions{Set: true, While: true, TopLevelControl: true, GlobalReassign: true, Recursion: true}
	// predeclared is all that a script has beside the language.
	predeclared = starlark.StringDict{"json": jsonModule, "math": math.Module}
)

// answer is how a job ended: with an Output, or else with a Code.
type answer struct {
	Output []byte
	Code   Error
	Detail string
	// Spent is true if the worker has grown, and should make way for a fresh one.
	Spent bool
}

func failed(code Error, format string, args ...any) answer {
	return answer{Code: code, Detail: fmt.Sprintf(format, args...)}
}

// evaluate may take any time and memory, so only a worker calls it.
func evaluate(j Job) answer {
	_, program, err := starlark.SourceProgramOptions(dialect, "script", j.Script, predeclared.Has)
	if err != nil {
		return failed(ErrInvalid, "%.1000s", err)
	}
	if program.NumLoads() > 0 {
		return failed(ErrInvalid, "a script is one file, and loads no other")
	}
	thread := &starlark.Thread{Print: func(*starlark.Thread, string) {}}
	thread.SetMaxExecutionSteps(uint64(j.Steps))
	stopped := func(err error) answer {
		if thread.Steps >= uint64(j.Steps) {
			return failed(ErrSteps, "%sstopped after %d steps", place(err), j.Steps)
		}
		return failed(ErrFailed, "%s%.1000s", place(err), err)
	}
	call := func(function, argument starlark.Value) (starlark.Value, error) {
		return starlark.Call(thread, function, starlark.Tuple{argument}, nil)
	}
	globals, err := program.Init(thread, predeclared)
	if err != nil {
		return stopped(err)
	}
	main, defined := globals[entry].(*starlark.Function)
	if !defined || main.NumParams() != 1 {
		return failed(ErrInvalid, noEntry)
	}
	v, err := call(jsonModule.Members["decode"], starlark.String(j.Input))
	if err == nil {
		v, err = call(main, v)
	}
	if err != nil {
		return stopped(err)
	}
	if v, err = call(jsonModule.Members["encode"], v); err != nil {
		return failed(ErrOutput, "main must return what JSON can hold: %.1000s", err)
	}
	if output := v.(starlark.String); len(output) <= maxOutput {
		return answer{Output: []byte(output)}
	}
	return failed(ErrOutput, "the output has more than %d MiB", maxOutput>>20)
}

// place spells the innermost line of the script that was running.
func place(err error) string {
	if e, ok := errors.AsType[*starlark.EvalError](err); ok {
		for _, frame := range slices.Backward(e.CallStack) {
			if frame.Pos.Line > 0 {
				return frame.Pos.String() + ": "
			}
		}
	}
	return ""
}
