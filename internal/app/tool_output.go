package app

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tarski/tarski/internal/capability/blob"
	"github.com/tarski/tarski/internal/capability/httpfetch"
	"github.com/tarski/tarski/internal/capability/llm"
	"github.com/tarski/tarski/internal/capability/mcptool"
	"github.com/tarski/tarski/internal/capability/sandbox"
	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/value"
)

// outputs has, for each capability, what a caller gets of its receipt.
var outputs = map[string]effect.Shape{
	httpfetch.Name: {
		{Name: "status", Type: "integer"}, {Name: "headers", Type: "object"}, {Name: "body", Type: "string", Optional: true},
		{Name: "body_base64", Type: "string", Optional: true}, {Name: "json", Optional: true}, {Name: "blob", Type: "object", Optional: true},
	},
	llm.Name: {
		{Name: "model", Type: "string"}, {Name: "stop_reason", Type: "string"}, {Name: "usage", Type: "object"},
		{Name: llm.TextMember, Type: "string", Optional: true}, {Name: llm.OutputMember, Optional: true},
	},
	blob.PutName: blob.Output,
	blob.GetName: blob.Output,
}

// Through returns the tool that makes a capability tool's attempts with its capability.
func (t *Tool) Through(capability effect.Tool) effect.Tool { return adapted{t, capability} }

type adapted struct {
	*Tool
	capability effect.Tool
}

func (a adapted) Gate(resource, tenant string) effect.Gate {
	if gated, ok := a.capability.(effect.Gated); ok {
		return gated.Gate(resource, tenant)
	}
	return effect.Gate{}
}

// Attempt gives a success's receipt an output, and a failure's the same as its data.
func (a adapted) Attempt(ctx context.Context, call effect.Call) effect.Result {
	call.Request.Tool = a.Capability
	result := a.capability.Attempt(ctx, call)
	if result.Receipt == nil || a.Capability == mcptool.Name || a.Capability == sandbox.Name { // whose receipts are a tool's already
		return result
	}
	output, rest := a.split(result.Receipt)
	if result.Outcome == effect.Done {
		result.Receipt = slices.Concat([]byte(`{"output":`), output, rest, []byte("}"))
		return result
	}
	failure := (&effect.Failure{Code: result.Code, Message: result.Detail, Data: output}).Result().Receipt
	result.Receipt = slices.Concat(failure[:len(failure)-1], rest, []byte("}"))
	return result
}

// httpOutput takes an operator's result as the response's body, as an HTTP intent does. Only such
// a receipt of a success still has a response.
func (t *Tool) httpOutput(receipt []byte) ([]byte, error) {
	if !gjson.GetBytes(receipt, "response").Exists() {
		return effect.OutputMember(receipt)
	}
	output, _ := t.split(receipt)
	return output, nil
}

// split returns the output in a receipt, and the receipt's other members, each after a comma.
func (t *Tool) split(receipt []byte) (output, rest []byte) {
	shape := outputs[t.Capability]
	// The members of this one go into the output, in its place.
	opened := map[string]string{httpfetch.Name: "response", blob.PutName: "blob", blob.GetName: "blob"}[t.Capability]
	for name, member := range gjson.ParseBytes(receipt).ForEach {
		switch {
		case name.Str == opened:
			output = append(append(output, ','), member.Raw[1:len(member.Raw)-1]...)
			output = appendParsed(output, member.Get("body"))
		case slices.ContainsFunc(shape, func(f effect.Field) bool { return f.Name == name.Str }):
			output = append(output, ","+name.Raw+":"+member.Raw...)
		default:
			rest = append(rest, ","+name.Raw+":"+member.Raw...)
		}
	}
	return slices.Concat([]byte("{"), bytes.TrimPrefix(output, []byte(",")), []byte("}")), rest
}

// appendParsed appends the member json, if the body is JSON.
func appendParsed(b []byte, body gjson.Result) []byte {
	if body.Type != gjson.String {
		return b
	}
	text := strings.TrimPrefix(value.Unquote(body.Raw), "\uFEFF")
	var compact bytes.Buffer
	if json.Compact(&compact, []byte(text)) != nil || !json.Valid(slices.Concat(nest, compact.Bytes(), unnest)) {
		return b
	}
	return append(append(b, `,"json":`...), compact.Bytes()...)
}

// A body may nest as deep as JSON readers allow, and must still be read from inside a record.
var nest, unnest = bytes.Repeat([]byte("["), 16), bytes.Repeat([]byte("]"), 16)
