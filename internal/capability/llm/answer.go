package llm

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tarski/tarski/internal/capability/httpfetch"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/value"
)

// The members of a receipt that hold what the model wrote. A binding with a schema gives the first.
const (
	OutputMember = "output"
	TextMember   = "text"
)

var (
	// ReceiptMembers are those that a receipt may have beside every receipt's.
	ReceiptMembers = []string{OutputMember, TextMember, "model", "usage", "stop_reason", "code", "response", "egress"}
	// UsageMembers are the members of usage.
	UsageMembers = []string{"input_tokens", "output_tokens", "total_tokens", "cached_tokens", "reasoning_tokens"}
)

// Usage counts tokens. Cached ones are among the input, and those of reasoning among the output.
type Usage struct{ Input, Output, Cached, Reasoning int64 }

// answer is a response, in no provider's format.
type answer struct {
	model, text, stopReason string
	// refusal is the provider's reason for one, if it gave any.
	refusal string
	// failure is an error object, if there is one.
	failure gjson.Result
	usage   Usage
}

// textOf returns content that is a string, or joins the blocks of it that are text and not thought.
func textOf(content gjson.Result) string {
	if !content.IsArray() {
		return content.Str
	}
	var b strings.Builder
	for _, block := range content.ForEach {
		if block.Get("type").Str == "text" {
			b.WriteString(block.Get("text").Str)
		}
	}
	return b.String()
}

// termsMember is where a frozen request keeps its terms.
const termsMember = "model"

// terms is what a request was admitted under, and so what its answer is judged by.
type terms struct {
	Provider string        `json:"provider"`
	Name     string        `json:"name"`
	Schema   *answerSchema `json:"schema,omitempty"`
	// Guided is true if the schema went in the system prompt.
	Guided bool `json:"guided,omitempty"`
}

// read is the httpfetch.Reader of a request with these terms.
func (t *terms) read(reply httpfetch.Reply) effect.Result {
	var a answer
	if gjson.Valid(reply.Body) {
		a = providers[t.Provider].decode(reply.Body)
		if failure := gjson.Get(reply.Body, "error"); failure.IsObject() || failure.Str != "" {
			a.failure = failure
		}
	}
	return t.conclude(reply, a)
}

func (t *terms) conclude(reply httpfetch.Reply, a answer) effect.Result {
	if t.Guided {
		a.text = unfence(a.text)
	}
	result := t.judge(reply, a)
	result.Receipt = reply.Receipt(t.describe(a, result))
	return result
}

// describe returns, as a JSON object, the members of a receipt that are the model's.
func (t *terms) describe(a answer, result effect.Result) []byte {
	u := a.usage
	b := value.AppendQuoted([]byte(`{"model":`), cmp.Or(a.model, t.Name))
	b = value.AppendQuoted(append(b, `,"stop_reason":`...), a.stopReason)
	b = value.AppendQuoted(append(b, `,"code":`...), result.Code)
	b = value.AppendObject(append(b, `,"usage":`...), UsageMembers,
		value.Row{value.Int(u.Input), value.Int(u.Output), value.Int(u.Input + u.Output), value.Int(u.Cached), value.Int(u.Reasoning)})
	switch {
	case result.Outcome != effect.Done:
	case t.Schema != nil:
		b = append(append(b, `,"output":`...), gjson.Get(a.text, "@ugly").Raw...)
	default:
		b = value.AppendQuoted(append(b, `,"text":`...), a.text)
	}
	return append(b, '}')
}

// judge passes only an answer that is known to be whole: one that was cut off may still parse.
func (t *terms) judge(reply httpfetch.Reply, a answer) effect.Result {
	switch p := providers[t.Provider]; {
	case reply.Status/100 != 2 || a.failure.Type != gjson.Null:
		return failed(reply, a.failure)
	case a.refusal != "" || a.stopReason == p.refused:
		return refused(codeRefused, "the model declined to answer: %.300q", cmp.Or(a.refusal, a.stopReason))
	case a.stopReason == "":
		return refused("llm.response.invalid", "this is not a finished answer from %s: %.300q", t.Provider, reply.Body)
	case !slices.Contains(p.whole, a.stopReason):
		return refused("llm.truncated", "the answer stopped short, for the reason %.80q, after %d tokens", a.stopReason, a.usage.Output)
	case t.Schema == nil:
		return effect.Result{Outcome: effect.Done}
	}
	return t.validate(a.text)
}

func (t *terms) validate(text string) effect.Result {
	if err := t.Schema.check(text); err != nil {
		return refused("llm.schema.invalid", "the answer does not fit the schema: %s", diag.From(err).Message)
	}
	return effect.Result{Outcome: effect.Done}
}

func refused(code, format string, args ...any) effect.Result {
	return effect.Result{Outcome: effect.Refused, Code: code, Detail: fmt.Sprintf(format, args...)}
}
