package llm

import (
	"encoding/json"
	"strings"

	"github.com/tarski/tarski/internal/diag"
)

// message is one turn. Its content is text, or a list of the provider's own blocks.
type message struct {
	Role    string `json:"role"`
	Content any    `json:"content"`
}

func badRequest(format string, args ...any) *diag.Error {
	return diag.New("llm.request.invalid", format, args...)
}

// conversation returns the turns of history, a JSON array, and then the prompt as the user's.
// History is outside data, so it cannot speak as the system.
func conversation(history, prompt string) ([]message, error) {
	const form = `each turn is {"role": "user" or "assistant", "content": "…"}`
	var turns []map[string]raw
	if history != "" {
		if err := json.Unmarshal([]byte(strings.ToValidUTF8(history, "\uFFFD")), &turns); err != nil {
			return nil, badRequest("messages is not a JSON array of objects").WithHint(form)
		}
	}
	messages := make([]message, 0, len(turns)+2)
	for i, turn := range turns {
		var role string
		content := turn["content"]
		if json.Unmarshal(turn["role"], &role) != nil || role != "user" && role != "assistant" {
			return nil, badRequest("turn %d of messages is not the user's or the assistant's", i+1).WithHint(form)
		}
		if len(turn) != 2 || len(content) == 0 || content[0] != '"' && content[0] != '[' {
			return nil, badRequest("turn %d of messages must have a role, its content and nothing else", i+1).WithHint(form)
		}
		messages = append(messages, message{role, content})
	}
	if strings.TrimSpace(prompt) != "" {
		messages = append(messages, message{"user", prompt})
	}
	if len(messages) == 0 {
		return nil, badRequest("there is nothing to ask: the prompt is empty, and there are no messages")
	}
	return messages, nil
}
