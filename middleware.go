package tarski

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"sync"

	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/node"
)

// Middleware runs around every attempt of every tool, on both seams. next makes the attempt,
// once however often it is called. Returning without calling it refuses the attempt.
//
// Middleware cannot change what happened: an error after next makes a success one that cannot be
// used, which parks a write, and is otherwise ignored.
//
// The first to be registered is the outermost.
type Middleware func(ctx context.Context, attempt Attempt, next func(context.Context) *Result) error

// Attempt is what middleware sees of a call.
type Attempt struct {
	Tool, Lineage string
	Seam          Mode
	// Key is as [Key] gives it, and Number counts from 1.
	Key    string
	Number int
	// Input must not be changed.
	Input json.RawMessage
}

// Result is how an attempt ended.
type Result struct {
	// Outcome is "done", "refused", "not_taken" or "unknown". Code says what went wrong.
	Outcome, Code string
	// Output is that of a Go tool that returned. Middleware may replace it before it is recorded.
	Output json.RawMessage
}

func (m Middleware) define(c *node.Config) error {
	c.Middleware = append(c.Middleware, m.wrap)
	return nil
}

var errNotMade = errors.New("middleware did not make the attempt")

func (m Middleware) wrap(inner effect.Handler) effect.Handler {
	return func(ctx context.Context, call effect.Call) effect.Result {
		var (
			once   sync.Once
			result effect.Result
			shown  *Result
			output []byte
		)
		attempt := Attempt{Tool: call.Request.Tool, Lineage: call.Lineage, Seam: call.Seam, Key: call.Effect, Number: call.Attempt, Input: call.Request.Input}
		err := m(ctx, attempt, func(ctx context.Context) *Result {
			once.Do(func() {
				result = effect.Result{Outcome: effect.Unknown, Code: "tool.panic"} // stands if m recovers
				result = inner(ctx, call)
				output = effect.ReturnedOutput(result)
				shown = &Result{Outcome: string(result.Outcome), Code: result.Code, Output: output}
			})
			return shown
		})
		once.Do(func() { // also waits for a next that is still running
			result = outcomeOf("", nil, cmp.Or(err, errNotMade))
			if result.Outcome != effect.NotTaken {
				result.Outcome, result.Code = effect.Refused, "middleware.refused"
			}
		})
		switch {
		case result.Outcome != effect.Done || result.Code != "":
		case err != nil:
			result.Code, result.Detail = "middleware.failed", err.Error()
		case output != nil && !json.Valid(shown.Output):
			result.Code, result.Detail = "middleware.failed", "the output that it left is not JSON"
		case output != nil:
			result.Receipt = effect.Returned(shown.Output).Receipt
		}
		return result
	}
}
