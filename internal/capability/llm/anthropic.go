package llm

import (
	"cmp"

	"github.com/tidwall/gjson"
)

// anthropic is the Messages API. Later versions refuse temperature and top_p for every model.
var anthropic = provider{
	baseURL: "https://api.anthropic.com", path: "/v1/messages",
	variable: "ANTHROPIC_API_KEY", credentialHeader: "x-api-key",
	headers:   map[string]string{"anthropic-version": "2023-06-01"},
	constrain: constrainAnthropic, encode: encodeAnthropic, decode: decodeAnthropic,
	whole:   []string{"end_turn", "stop_sequence"},
	refused: "refusal", cutShort: "max_tokens",
}

// anthropicMaxTokens is sent if the binding gives none, since the API has no default.
const anthropicMaxTokens = 8192

var anthropicOutputs = subset{formats: append([]string{"uri"}, formats...)}

func constrainAnthropic(schema *bundle) any {
	fitted := anthropicOutputs.fit(schema.text)
	if fitted == nil || schema.recursive {
		return nil
	}
	return map[string]any{"type": "json_schema", "schema": fitted}
}

func encodeAnthropic(q question) map[string]any {
	body := map[string]any{
		"model": q.model, "messages": q.messages, "system": unlessZero(q.system), "max_tokens": cmp.Or(q.MaxTokens, anthropicMaxTokens),
		"temperature": unlessZero(q.Temperature), "top_p": unlessZero(q.TopP), "stop_sequences": unlessEmpty(q.Stop), "output_config": nil,
	}
	if config := given(map[string]any{"format": q.constraint, "effort": unlessZero(q.Effort)}); len(config) > 0 {
		body["output_config"] = config
	}
	return body
}

func decodeAnthropic(body string) answer {
	root := gjson.Parse(body)
	usage := root.Get("usage")
	cached := usage.Get("cache_read_input_tokens").Int()
	return answer{
		model:      root.Get("model").Str,
		text:       textOf(root.Get("content")),
		refusal:    root.Get("stop_details.explanation").Str,
		stopReason: root.Get("stop_reason").Str,
		usage: Usage{
			// The API counts apart the tokens that were read from the cache or written to it.
			Input:     usage.Get("input_tokens").Int() + usage.Get("cache_creation_input_tokens").Int() + cached,
			Output:    usage.Get("output_tokens").Int(),
			Cached:    cached,
			Reasoning: usage.Get("output_tokens_details.thinking_tokens").Int(),
		},
	}
}
