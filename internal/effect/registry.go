package effect

import (
	"context"
	"fmt"
)

// Registry is the tools that a runtime can reach, by name. It is not changed once in use.
type Registry map[string]Tool

// Gate tells whether an attempt on a tool's resource can start. A request outlives the binary
// that froze it, so a tool that is gone blocks the effect until it is back.
func (r Registry) Gate(tool, resource, tenant string) Gate {
	switch t := r[tool].(type) {
	case nil:
		return Gate{Code: "tool.unregistered", Detail: fmt.Sprintf("this runtime has no tool %q", tool)}
	case Gated:
		return t.Gate(resource, tenant)
	}
	return Gate{}
}

// Execute makes one attempt that has passed Gate and is on record.
func (r Registry) Execute(ctx context.Context, call Call) (result Result) {
	defer func() {
		// The panic's value is left out: it could hold a credential.
		if p := recover(); p != nil {
			result = Result{Outcome: Unknown, Code: "tool.panic", Detail: fmt.Sprintf("%s panicked with a %T", call.Request.Tool, p)}
		}
	}()
	return r[call.Request.Tool].Attempt(ctx, call)
}
