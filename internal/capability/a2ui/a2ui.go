// Package a2ui owns calls to functions on connected A2UI clients: who is connected, the messages
// of a call and its answer, and which class each ending is in. It knows nothing of sockets or storage.
package a2ui

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/tidwall/gjson"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/value"
)

// Name is the tool's.
const Name = "a2ui.callFunction"

const (
	version      = "1.0"
	usualTimeout = 30 * time.Second
	maxTimeout   = 10 * time.Minute
)

var input = effect.Shape{
	{Name: "catalog", Type: "string"}, {Name: "function", Type: "string"},
	{Name: "args", Type: "object", Optional: true}, {Name: "timeout", Type: "string", Optional: true},
}

// FunctionError is a client's own word that a function failed.
type FunctionError struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

func (e *FunctionError) Error() string { return e.Code + ": " + e.Message }

// ErrorCode names the failure in the log.
func (*FunctionError) ErrorCode() string { return "a2ui.function.error" }

// Offer returns the tool. Only the journal can say whether a client has already been asked, so it is pinned to it.
func (h *Hub) Offer() effect.Offer {
	queue := effect.DefaultQueue(Name)
	queue.Concurrency = 1024
	return effect.Offer{
		Callable: effect.Callable{
			Name: Name, InputSchema: input.Schema(), Internal: true, Queue: &queue, Output: effect.OutputMember,
			Retry: effect.RetryPolicy{InitialDelay: 250 * time.Millisecond, MaxDelay: 10 * time.Second, Jitter: true, MaxElapsed: time.Hour},
			Freeze: func(in effect.Input) (effect.Request, error) {
				if _, _, err := read(in.Effect, in.JSON); err != nil {
					return effect.Request{}, err
				}
				return effect.Passing(Name, effect.Safety{})(in)
			},
		},
		Declaration: effect.Declaration{Mode: effect.Journaled, Errors: []error{new(FunctionError)}},
		Tool:        effect.Handler(h.attempt),
	}
}

// read returns the message for a call, on one line, and how long to wait for its answer.
func read(id string, call []byte) (message []byte, timeout time.Duration, err error) {
	members, err := input.Members(call)
	if err != nil {
		return nil, 0, err
	}
	catalog, function, args := members[0], members[1], "{}"
	if members[2].IsObject() {
		args = members[2].Get("@ugly").Raw
	}
	timeout, err = value.ParseDuration(cmp.Or(members[3].Str, usualTimeout.String()))
	switch {
	case catalog.Str == "" || function.Str == "":
		return nil, 0, diag.New(effect.CodeInput, "a call names its catalog and its function")
	case err != nil || timeout <= 0 || timeout > maxTimeout:
		return nil, 0, diag.New(effect.CodeInput, "the timeout is a duration of at most %s", maxTimeout).WithHint("to wait for a person, use a signal")
	}
	const shape = `{"version":%q,"callRendererFunction":{"functionCallId":%q,"callFunction":{"@call":%s,"catalogId":%s,"args":%s}}}`
	return fmt.Appendf(nil, shape, version, id, function.Raw, catalog.Raw, args), timeout, nil
}

// readAnswer returns the id of the call that a client's message answers, and the result.
func readAnswer(message []byte) (string, effect.Result, error) {
	root := gjson.ParseBytes(message)
	answer, problem := root.Get("rendererFunctionResponse"), root.Get("rendererFunctionResponse.error")
	if !answer.Exists() {
		answer, problem = root.Get("error"), root.Get("error")
	}
	id, returned, stated := answer.Get("functionCallId").Str, answer.Get("value"), root.Get("version").Str
	switch {
	case !json.Valid(message) || stated != version && stated != "v"+version || id == "":
	case returned.Exists() && !problem.Exists():
		return id, effect.Returned([]byte(returned.Get("@ugly").Raw)), nil
	case !returned.Exists() && problem.Get("code").Str != "":
		return id, effect.Declined(Name, &FunctionError{Code: problem.Get("code").Str, Message: problem.Get("message").Str}), nil
	}
	return "", effect.Result{}, diag.New("a2ui.message.invalid", "this is not the answer to a function call").
		WithHint(`send {"version":%q,"rendererFunctionResponse":{"functionCallId":…}}, with a value or else an error that has a code`, version)
}

func (h *Hub) attempt(ctx context.Context, call effect.Call) effect.Result {
	message, timeout, err := read(call.Effect, call.Request.Input)
	if err != nil {
		return effect.Unanswered(err)
	}
	absent := effect.Result{Outcome: effect.NotTaken, Code: "a2ui.client.absent", Detail: "no client is connected to " + call.Lineage}
	client, answer := h.expect(call)
	if client == nil {
		return absent
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	unanswered := absent
	select {
	case client.calls <- message: // it has no buffer, so until now nothing could have been written
		select {
		case <-answer.given:
		case <-client.gone:
			unanswered = effect.Result{Outcome: effect.Unknown, Code: "a2ui.client.lost", Detail: "the client was given the call, and left before it answered"}
		case <-ctx.Done():
			unanswered = effect.Result{Outcome: effect.Unknown, Code: "a2ui.timeout", Detail: "the client was given the call, and did not answer within " + timeout.String()}
		}
	case <-client.gone:
	case <-ctx.Done():
	}
	return h.settle(call.Effect, answer, unanswered)
}
