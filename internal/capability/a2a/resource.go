// Package a2a owns calls to A2A peers: it sends a message once, and then says how the task stands
// each time that it is asked. It never waits between polls, and keeps nothing about a task.
package a2a

import (
	"cmp"
	"encoding/json"
	"time"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/effect"
)

// Resource is a checked [resources.a2a.NAME] table. It does not change.
type Resource struct {
	Name, Description string
	// URL is the peer's base, and HTTP names the resource whose policy and credential apply to it.
	URL, HTTP string
	// PollInterval is the longest wait between polls, and Deadline how long a task is polled.
	PollInterval, Deadline time.Duration

	Mode                 effect.Mode
	Idempotent, Internal bool
	Retry                effect.RetryPolicy
	Queue                *effect.QueuePolicy
}

// Message is a peer's input. It has text, data or both.
type Message struct {
	Text string `json:"text,omitempty"`
	// Data is any JSON.
	Data json.RawMessage `json:"data,omitempty"`
	// ContextID goes on with a conversation, and TaskID with a task that asked for input.
	ContextID string `json:"context_id,omitempty"`
	TaskID    string `json:"task_id,omitempty"`
}

var input = effect.Shape{
	{Name: "text", Type: "string", Optional: true}, {Name: "data", Optional: true},
	{Name: "context_id", Type: "string", Optional: true}, {Name: "task_id", Type: "string", Optional: true},
}

// Reply is a peer's output: a message, or a task that has come to rest.
type Reply struct {
	// State is "completed" for a success.
	State     string `json:"state"`
	TaskID    string `json:"task_id"`
	ContextID string `json:"context_id"`
	// Text joins the text parts, and Data is the first data part: of the artifacts if there are
	// any and the task is completed, and else of the message.
	Text string          `json:"text"`
	Data json.RawMessage `json:"data,omitempty"`
	// Artifacts and Message are as the peer wrote them.
	Artifacts json.RawMessage `json:"artifacts,omitempty"`
	Message   json.RawMessage `json:"message,omitempty"`
}

var output = effect.Shape{
	{Name: "state", Type: "string"}, {Name: "task_id", Type: "string"}, {Name: "context_id", Type: "string"}, {Name: "text", Type: "string"},
	{Name: "data", Optional: true}, {Name: "artifacts", Type: "array", Optional: true}, {Name: "message", Type: "object", Optional: true},
}

// TaskError is a task that came to rest without completing. Its State is "input_required",
// "auth_required", "failed", "rejected" or "canceled".
type TaskError struct{ Reply }

func (e *TaskError) Error() string {
	return "the task " + e.TaskID + " is " + e.State + ": " + cmp.Or(e.Text, "the peer did not say why")
}

// ErrorCode names the failure in the log.
func (e *TaskError) ErrorCode() string { return "a2a.task." + e.State }

var restingStates = []string{"input_required", "auth_required", "failed", "rejected", "canceled"}

// Offer returns the peer as a tool, with nothing yet to make its attempts.
func (r *Resource) Offer() effect.Offer {
	o := effect.Offer{
		Callable: effect.Callable{
			Name: r.Name, Description: cmp.Or(r.Description, "Send a message to the agent "+r.Name+", and wait for its result."),
			InputSchema: input.Schema(), OutputSchema: output.Schema(), Internal: r.Internal,
			Retry: r.Retry, Queue: r.Queue, Freeze: r.freeze, Output: effect.OutputMember,
		},
		Declaration: effect.Declaration{Mode: r.Mode, Idempotent: r.Idempotent},
	}
	for _, state := range restingStates {
		o.Errors = append(o.Errors, &TaskError{Reply{State: state}})
	}
	return o
}

func (r *Resource) freeze(in effect.Input) (effect.Request, error) {
	members, err := input.Members(in.JSON)
	if err != nil {
		return effect.Request{}, err
	}
	if text, data := members[0], members[1]; text.Str == "" && data.Value() == nil {
		return effect.Request{}, diag.New(effect.CodeInput, "a message to %s needs text or data", r.Name)
	}
	return effect.Request{Tool: r.Name, Resource: r.Name, Input: in.JSON, Safety: effect.Safety{Repeatable: r.Idempotent}}, effect.CheckSize(in.JSON)
}
