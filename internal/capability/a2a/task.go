package a2a

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/tarski/tarski/internal/effect"
)

const (
	completed = "completed"
	maxTaskID = 1024
	// firstWait doubles with each poll, up to the resource's interval.
	firstWait = 100 * time.Millisecond
)

func (p *Peer) wait(call effect.Call) time.Duration {
	return min(firstWait<<min(call.Attempt-1, 30), p.PollInterval)
}

// answered is the result of a peer that answered with a message, and made no task.
func (p *Peer) answered(message gjson.Result) effect.Result {
	reply := Reply{State: completed, TaskID: message.Get("taskId").Str, ContextID: message.Get("contextId").Str, Message: raw(message)}
	reply.gather(message.Get("parts"))
	return reply.result()
}

// standing is the result that a task stands for. It is fresh if it came in answer to the message.
func (p *Peer) standing(task gjson.Result, call effect.Call, fresh bool) effect.Result {
	state, named := strings.CutPrefix(task.Get("status.state").Str, "TASK_STATE_")
	reply := Reply{
		State: strings.ToLower(state), TaskID: task.Get("id").Str, ContextID: task.Get("contextId").Str,
		Artifacts: raw(task.Get("artifacts")), Message: raw(task.Get("status.message")),
	}
	if !named || reply.TaskID == "" || len(reply.TaskID) > maxTaskID || !fresh && reply.TaskID != call.Handle {
		result := failure(effect.Unknown, codeMalformed, "what %s sent is not the task or a message", p.Name)
		if !fresh {
			result.RetryAfter = p.wait(call)
		}
		return *result
	}
	parts := task.Get("status.message.parts")
	if made := task.Get("artifacts.#.parts|@flatten"); reply.State == completed && len(made.Array()) > 0 {
		parts = made
	}
	reply.gather(parts)
	switch {
	case reply.State == completed:
		return reply.result()
	case slices.Contains(restingStates, reply.State) && (!fresh || !stale(reply, call)):
		return effect.Declined(p.Name, &TaskError{reply})
	}
	result := failure(effect.Unknown, "a2a.task.working", "the task %s is %.40s", reply.TaskID, reply.State)
	result.Accepted, result.RetryAfter = &effect.Accepted{Handle: reply.TaskID, Within: p.Deadline}, p.wait(call)
	return *result
}

// stale reports whether a task that was just given its input may only be shown as it was before.
func stale(reply Reply, call effect.Call) bool {
	continued := gjson.GetBytes(call.Request.Input, "task_id").Str != ""
	return continued && call.Seam == effect.Journaled && strings.HasSuffix(reply.State, "_required")
}

func (r *Reply) gather(parts gjson.Result) {
	var texts []string
	for _, part := range parts.Array() {
		if text := part.Get("text"); text.Exists() {
			texts = append(texts, text.Str)
		} else if r.Data == nil {
			r.Data = raw(part.Get("data"))
		}
	}
	r.Text = strings.Join(texts, "\n")
}

func (r Reply) result() effect.Result {
	encoded, err := json.Marshal(r)
	if err != nil {
		return *failure(effect.Done, codeMalformed, "the result cannot be kept: %v", err)
	}
	return effect.Returned(encoded)
}

func raw(member gjson.Result) json.RawMessage {
	if member.Type == gjson.Null {
		return nil
	}
	return json.RawMessage(member.Raw)
}
