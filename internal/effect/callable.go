package effect

import (
	"encoding/json"

	"github.com/tarski/tarski/internal/classify"
	"github.com/tarski/tarski/internal/diag"
)

// Callable is a tool that callers name and give JSON: a workflow as a step, or a client as a call.
// The registry has its Declaration and makes its attempts, under the same name.
type Callable struct {
	Name, Description string
	// InputSchema and OutputSchema are JSON Schemas, or nil for any JSON.
	InputSchema, OutputSchema json.RawMessage
	// Relayed is true if its output is an MCP server's whole result. SchemaDigest names that server's schemas for it.
	Relayed      bool
	SchemaDigest string
	// StructuredSchema is the server's schema for the structuredContent of that result, if it has one.
	StructuredSchema json.RawMessage
	// ReadOnly is true if it is known to change nothing.
	ReadOnly bool
	// Internal keeps it from surfaces: only workflows and intents reach it.
	Internal bool
	// Signature is set for a Go tool, whose types say what is classified.
	Signature *classify.Signature
	// BuiltIn is true of a tool that every runtime has. Its queue is listed only once it is used.
	BuiltIn bool

	Retry RetryPolicy
	// Queue is nil for a timer.
	Queue *QueuePolicy

	// Freeze makes the request for an input. It is pure, and fails with a *diag.Error on bad input.
	Freeze func(in Input) (Request, error)
	// Output picks what the caller gets out of the receipt of a success.
	Output func(receipt []byte) ([]byte, error)
	// CheckInput and CheckOutput, if set, vet JSON that no compiler has: an outside caller's input,
	// and the result that an operator gives.
	CheckInput, CheckOutput func(json []byte) error
}

// Offer is all that a runtime needs to take calls to a tool.
type Offer struct {
	Callable
	Declaration
	Tool Tool
}

// MaxInput bounds the input of a call or a run, and the payload of a signal.
const MaxInput = 10 << 20

// CheckSize fails if JSON is past MaxInput.
func CheckSize(json []byte) error {
	if len(json) > MaxInput {
		return diag.New("tool.input.too_large", "the input has %d bytes, and the limit is 10 MiB", len(json)).
			WithClass(diag.TooLarge).WithHint("put large content in a blob, and pass its ref")
	}
	return nil
}

// Input is what a call's request is made from.
type Input struct {
	// Effect is empty on the ambient seam.
	Effect          string
	Lineage, Tenant string
	// Actor is the principal of a call from outside, else empty.
	Actor string
	JSON  []byte
	// Time is that of the admission, in Unix ms.
	Time int64
}

// Passing returns the Freeze of a tool that reads its input as it is.
func Passing(tool string, safety Safety) func(Input) (Request, error) {
	return func(in Input) (Request, error) {
		return Request{Tool: tool, Input: in.JSON, Safety: safety, Local: true}, CheckSize(in.JSON)
	}
}
