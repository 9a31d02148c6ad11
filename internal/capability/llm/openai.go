package llm

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// openAI is the Chat Completions API.
var openAI = provider{
	baseURL: "https://api.openai.com/v1", path: "/chat/completions",
	variable: "OPENAI_API_KEY", credentialHeader: "authorization",
	constrain: constrainOpenAI, encode: encodeOpenAI, decode: decodeOpenAI,
	// Compatible servers have their own words for the end of the text.
	whole:   []string{"stop", "eos", "eos_token", "end_turn", "stop_sequence"},
	refused: "content_filter", cutShort: "length",
}

var openAIStrict = subset{
	keywords: []string{"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "minLength", "maxLength", "minItems", "maxItems"},
	formats:  formats,
	rigid:    true,
}

// constrainOpenAI asks for strict mode if the schema can be had in it. Without, it is only a guide.
func constrainOpenAI(schema *bundle) any {
	if gjson.Get(schema.text, "type").Str != "object" {
		return nil
	}
	fitted := openAIStrict.fit(schema.text)
	strict := fitted != nil
	if !strict {
		fitted = raw(schema.text)
	}
	return map[string]any{"type": "json_schema", "json_schema": map[string]any{"name": "output", "strict": strict, "schema": fitted}}
}

func encodeOpenAI(q question) map[string]any {
	if q.system != "" {
		q.messages = slices.Insert(q.messages, 0, message{"system", q.system})
	}
	// OpenAI's reasoning models refuse the old name, and some compatible servers ignore the new one.
	limit := "max_tokens"
	if strings.HasSuffix(q.host, ".openai.com") || strings.HasSuffix(q.host, ".azure.com") {
		limit = "max_completion_tokens"
	}
	return map[string]any{
		"model": q.model, "messages": q.messages, "response_format": q.constraint, limit: unlessZero(q.MaxTokens),
		"temperature": unlessZero(q.Temperature), "top_p": unlessZero(q.TopP), "stop": unlessEmpty(q.Stop), "reasoning_effort": unlessZero(q.Effort),
	}
}

func decodeOpenAI(body string) answer {
	root := gjson.Parse(body)
	choice, usage := root.Get("choices.0"), root.Get("usage")
	a := answer{
		model:      root.Get("model").Str,
		text:       textOf(choice.Get("message.content")),
		refusal:    choice.Get("message.refusal").Str,
		stopReason: choice.Get("finish_reason").Str,
		usage: Usage{
			Input:     usage.Get("prompt_tokens").Int(),
			Output:    usage.Get("completion_tokens").Int(),
			Cached:    usage.Get("prompt_tokens_details.cached_tokens").Int(),
			Reasoning: usage.Get("completion_tokens_details.reasoning_tokens").Int(),
		},
	}
	// Gateways report in the choice a failure that came after their status line.
	if failure := choice.Get("error"); failure.IsObject() || a.stopReason == "error" {
		a.failure = gjson.Parse(cmp.Or(failure.Raw, `"the generation failed"`))
	}
	return a
}
