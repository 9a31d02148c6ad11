package timer

import (
	"context"

	"github.com/tidwall/gjson"

	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/value"
)

// Offer returns the timer as a workflow's step, whose input is a number of milliseconds to wait.
func Offer() effect.Offer {
	return effect.Offer{
		Callable: effect.Callable{
			Name: Name, Internal: true,
			Freeze: func(in effect.Input) (effect.Request, error) {
				return binder{relative: true}.Freeze(effect.Args{Row: value.Row{value.Int(gjson.ParseBytes(in.JSON).Int())}, Time: in.Time})
			},
			Output: func([]byte) ([]byte, error) { return []byte("{}"), nil },
		},
		Declaration: effect.Declaration{Mode: effect.Journaled, Idempotent: true},
		// A lineage fires its own timers, so no attempt comes this way.
		Tool: effect.Handler(func(context.Context, effect.Call) effect.Result {
			return effect.Result{Outcome: effect.Refused, Code: "timer.time.invalid", Detail: "a timer makes no attempt"}
		}),
	}
}
