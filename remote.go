package tarski

import (
	"encoding/json"
	"time"

	"github.com/tidwall/gjson"

	"github.com/tarski/tarski/internal/capability/a2a"
	"github.com/tarski/tarski/internal/capability/a2ui"
	"github.com/tarski/tarski/internal/capability/mcptool"
)

// MCPTool returns a handle on a tool of a server in [resources.mcp]. In is its arguments, and Out
// its structured content; use [json.RawMessage] for a tool that has none.
func MCPTool[In, Out any](server, tool string) *Tool[In, MCPResult[Out]] {
	return ToolNamed[In, MCPResult[Out]](server + "." + tool)
}

// MCPInvoke calls a tool whose server or name is known only when it runs.
var MCPInvoke = ToolNamed[MCPCall, MCPResult[json.RawMessage]](mcptool.Name)

// MCPCall is the input of [MCPInvoke].
type MCPCall struct {
	Resource  string `json:"resource"`
	Tool      string `json:"tool"`
	Arguments any    `json:"arguments,omitempty"`
	// Schema, unless empty, is the digest that the tool's schemas must have.
	Schema string `json:"schema,omitempty"`
}

// MCPResult is what a server's tool returned.
type MCPResult[Out any] struct {
	// Content is the list of blocks, as the server wrote it.
	Content    json.RawMessage `json:"content"`
	Structured Out             `json:"structuredContent,omitzero"`
}

// Text joins the text blocks.
func (r MCPResult[Out]) Text() string { return mcptool.Text(gjson.ParseBytes(r.Content)) }

type (
	// MCPError is a result that a server's tool marked as an error.
	MCPError = mcptool.ToolError
	// SchemaDriftError says that a server's tool has changed since the call was made for it. Nothing was sent.
	SchemaDriftError = mcptool.DriftError

	// PeerMessage is what a peer is sent. It has text, data or both.
	PeerMessage = a2a.Message
	// PeerReply is a peer's message, or its completed task.
	PeerReply = a2a.Reply
	// PeerError is a task that came to rest without completing. If its State is "input_required",
	// a further message with its TaskID goes on with it.
	PeerError = a2a.TaskError

	// FunctionError is an A2UI client's word that a function failed.
	FunctionError = a2ui.FunctionError
)

// Peer returns a handle on an agent in [resources.a2a]. A journaled call lasts as long as the task does.
func Peer(name string) *Tool[PeerMessage, PeerReply] { return ToolNamed[PeerMessage, PeerReply](name) }

// CallFunction returns a handle that calls functions on the A2UI client that is connected to the
// call's lineage. Out is what they return. It is journaled, and never repeats a call that a client was given.
func CallFunction[Out any]() *Tool[FunctionCall, Out] { return ToolNamed[FunctionCall, Out](a2ui.Name) }

// FunctionCall is the input of [CallFunction].
type FunctionCall struct {
	// Catalog is the id of the catalog that has the function.
	Catalog, Function string
	// Args is anything that encodes as a JSON object.
	Args any
	// Timeout is how long the client has to answer before the call parks. The default is 30s, and the most 10m.
	Timeout time.Duration
}

// MarshalJSON gives the tool's input.
func (c FunctionCall) MarshalJSON() ([]byte, error) {
	input := map[string]any{"catalog": c.Catalog, "function": c.Function, "args": c.Args}
	if c.Timeout != 0 {
		input["timeout"] = c.Timeout.String()
	}
	return json.Marshal(input)
}
