package api

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/node"
)

// KeyHeader makes a journaled call safe to repeat.
const KeyHeader = "Idempotency-Key"

// Tools is every tool that can be called from outside.
type Tools struct {
	Tools []node.ToolInfo `json:"tools"`
}

// ToolCall is a call to a tool. With no lineage it is in main, and no input stands for {}.
type ToolCall struct {
	Lineage string          `json:"lineage,omitempty"`
	Input   json.RawMessage `json:"input,omitempty"`
}

// ToolOutput is what a tool returned.
type ToolOutput struct {
	Output json.RawMessage `json:"output"`
}

// ToolDetails is what a problem adds when it comes from a tool or a run.
type ToolDetails struct {
	// ToolID, Declared and Attempted describe a mode violation.
	ToolID    string      `json:"tool_id,omitempty"`
	Declared  effect.Mode `json:"declared,omitempty"`
	Attempted effect.Mode `json:"attempted,omitempty"`
	// Data has the fields of a typed failure.
	Data json.RawMessage `json:"data,omitempty"`
	// Pending is true if the call has neither failed nor succeeded. Sent again under Key, it gives
	// its result once it has one. Sent again in any other way, it is a second call.
	Pending   bool   `json:"pending,omitempty"`
	Key       string `json:"idempotency_key,omitempty"`
	Effect    string `json:"effect,omitempty"`
	AttemptID string `json:"attempt_id,omitempty"`
	State     string `json:"state,omitempty"`
}

// seam is one of the node's entry points.
type seam func(*node.Node, context.Context, node.Call) ([]byte, error)

func toolRoutes() []route {
	through := func(enter seam) func(*call, ToolCall) (ToolOutput, error) {
		return func(c *call, in ToolCall) (ToolOutput, error) { return callTool(c, enter, in) }
	}
	return []route{
		get("/v1/tools", "List the tools, with their declarations and schemas", func(c *call) (Tools, error) {
			_ = c.node.Discover(c.ctx()) // what is known is listed in any case
			return Tools{array(c.node.UsableTools(node.Caller(c.ctx())))}, nil
		}),
		post("/v1/tools/{name}/call", "Call a tool on the seam that its declaration gives", through((*node.Node).Route)),
		post("/v1/tools/{name}/execute", "Call a tool on the journaled seam", through((*node.Node).Execute)),
		post("/v1/tools/{name}/invoke-transient", "Call a tool on the ambient seam", through((*node.Node).InvokeTransient)),
	}
}

func callTool(c *call, enter seam, in ToolCall) (ToolOutput, error) {
	given := c.r.Header.Get(KeyHeader)
	asked := node.Call{Tool: c.r.PathValue("name"), Lineage: in.Lineage, Input: in.Input, Actor: c.principal, Key: cmp.Or(given, rand.Text())}
	output, err := enter(c.node, c.ctx(), asked)
	if _, stuck := errors.AsType[*node.Stuck](err); stuck {
		err = &pendingError{err, asked.Key}
	} else if cut, ok := errors.AsType[*node.Interrupted](err); ok && given == "" {
		// A 5xx would have many clients send it again, as a second call.
		unknown := diag.New("tool.call.interrupted", "the call may have been admitted, and its result is not known: %s", diag.From(cut).Message)
		err = &pendingError{unknown.WithClass(diag.Conflict).WithHint("send it again only with %s: %s", KeyHeader, asked.Key), asked.Key}
	}
	return ToolOutput{output}, err
}

// pendingError carries the key under which a call's result can be had later.
type pendingError struct {
	error
	key string
}

func (e *pendingError) Unwrap() error { return e.error }

func toolDetails(err error) (d ToolDetails) {
	if v, ok := errors.AsType[*effect.ModeViolationError](err); ok {
		d.ToolID, d.Declared, d.Attempted = v.ToolID, v.Declared, v.Attempted
	}
	if f, ok := errors.AsType[*effect.Failure](err); ok {
		d.Data = f.Data
	}
	if s, ok := errors.AsType[*node.Stuck](err); ok {
		d.Pending, d.Effect, d.AttemptID, d.State = true, s.Effect.ID, s.Effect.AttemptID, s.Effect.State
	}
	if p, ok := errors.AsType[*pendingError](err); ok {
		d.Pending, d.Key = true, p.key
	}
	return d
}
