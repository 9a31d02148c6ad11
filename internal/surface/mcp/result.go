package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/node"
	"github.com/tarski/tarski/internal/record"
	"github.com/tarski/tarski/internal/value"
)

// success has the output as text too, where a client that reads numbers as floats finds them exact.
func success(s shape, output []byte) *sdk.CallToolResult {
	output = value.Portable(output)
	return &sdk.CallToolResult{Content: text(output), StructuredContent: s.structured(output)}
}

func text(content []byte) []sdk.Content {
	return []sdk.Content{&sdk.TextContent{Text: string(content)}}
}

// failure is a tool error. Its members are named as in the HTTP API's problems.
type failure struct {
	Code   string `json:"code"`
	Detail string `json:"detail"`
	Hint   string `json:"hint,omitempty"`
	// Data has the fields of a typed failure.
	Data json.RawMessage `json:"data,omitempty"`

	// Pending is true if the call has neither failed nor succeeded.
	Pending   bool   `json:"pending,omitempty"`
	Lineage   string `json:"lineage,omitempty"`
	Key       string `json:"idempotency_key,omitempty"`
	Effect    string `json:"effect,omitempty"`
	AttemptID string `json:"attempt_id,omitempty"`
	State     string `json:"state,omitempty"`
}

func failureOf(ctx context.Context, err error) failure {
	e := diag.From(err)
	if !node.Reveals(ctx) {
		e = e.Masked()
	}
	f := failure{Code: e.Code, Detail: e.Message, Hint: e.Hint}
	if typed, ok := errors.AsType[*effect.Failure](err); ok {
		f.Data = typed.Data
	}
	if stuck, ok := errors.AsType[*node.Stuck](err); ok {
		f.Pending, f.Effect, f.AttemptID, f.State = true, stuck.Effect.ID, stuck.Effect.AttemptID, stuck.Effect.State
	}
	return f
}

// resumable tells the caller of a pending call how to get its result without making a second.
// The node's own hint is for an operator: an agent is not to guess at an outcome.
func (f failure) resumable(lineage, key string) failure {
	if !f.Pending {
		return f
	}
	f.Lineage, f.Key, f.Hint = lineage, key, "Do not repeat this call as a new one: that would be a second effect. "
	if f.State == record.Parked.String() {
		f.Hint += fmt.Sprintf("Tell the user that an operator must find out what happened to the attempt %s, and record it with tarski reconcile resolve. ", f.AttemptID)
	}
	f.Hint += fmt.Sprintf("To get its result later, send the same input with lineage %q", lineage)
	if key != "" {
		f.Hint += fmt.Sprintf(" and idempotency_key %q", key)
	}
	f.Hint += "."
	return f
}

// result has no structured content, which some clients check against the output schema even in an error.
func (f failure) result() *sdk.CallToolResult {
	return &sdk.CallToolResult{IsError: true, Content: text(marshal(f))}
}

// marshal is for values that are known to encode.
func marshal(v any) json.RawMessage {
	encoded, _ := value.Encode(v)
	return value.Portable(encoded)
}
