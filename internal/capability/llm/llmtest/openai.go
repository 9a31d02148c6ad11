package llmtest

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"
)

var openAI = service{
	base: "/v1", path: "/chat/completions", system: `messages.#(role=="system").content`,
	key:   func(h http.Header) string { return strings.TrimPrefix(h.Get("Authorization"), "Bearer ") },
	check: checkOpenAI, respond: respondOpenAI,
}

func checkOpenAI(_ http.Header, body gjson.Result) string {
	problem := checkMembers(body, `model messages max_tokens max_completion_tokens temperature top_p stop seed reasoning_effort response_format
		frequency_penalty presence_penalty logit_bias metadata service_tier store user verbosity prompt_cache_key safety_identifier`)
	format := body.Get("response_format.json_schema")
	switch {
	case body.Get("response_format.type").Str != "json_schema":
	case format.Get("name").Str == "" || format.Get("schema.type").Str != "object":
		return "json_schema needs a name, and a schema of the type object"
	case format.Get("strict").Bool():
		return cmp.Or(problem, checkSchema(format.Get("schema"), func(s gjson.Result) string {
			if len(s.Get("required").Array()) != len(s.Get("properties").Map()) {
				return "required must list every property"
			}
			return checkMembers(s, `type title description enum const $ref $defs definitions anyOf properties required additionalProperties items
				pattern format minLength maxLength minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minItems maxItems`)
		}))
	}
	return problem
}

func respondOpenAI(model string, r Reply) (int, object) {
	failure := func(status int, kind string, code any, message string) (int, object) {
		return status, object{"error": object{"message": message, "type": kind, "param": nil, "code": code}}
	}
	message, reason := object{"role": "assistant", "content": r.Text, "refusal": nil}, "stop"
	switch r.Ending {
	case Whole:
	case Truncated:
		reason = "length"
	case Refused:
		message["content"], message["refusal"] = nil, "I can't help with that."
	case Filtered:
		reason = "content_filter"
	case RateLimited:
		return failure(429, "requests", "rate_limit_exceeded", "Rate limit reached for requests")
	case Overloaded:
		return failure(503, "service_unavailable_error", "server_is_overloaded", "The model is overloaded")
	case OutOfCredit:
		return failure(429, "insufficient_quota", "credit_balance_exhausted", "No prepaid credit remains")
	case SpendLimit:
		return failure(429, "insufficient_quota", "project_spend_limit_exceeded", "The project has reached its spend limit")
	case ContextOverflow:
		return failure(400, "invalid_request_error", "context_length_exceeded", "The input is longer than the model's context")
	case badKey:
		return failure(401, "invalid_request_error", "invalid_api_key", "Incorrect API key provided: "+r.Text)
	case badRequest:
		return failure(400, "invalid_request_error", nil, r.Text)
	}
	return 200, object{
		"id": "chatcmpl-1", "object": "chat.completion", "created": 1900000000, "model": model,
		"choices": []object{{"index": 0, "message": message, "logprobs": nil, "finish_reason": reason}},
		"usage": object{
			"prompt_tokens": InputTokens, "completion_tokens": OutputTokens, "total_tokens": InputTokens + OutputTokens,
			"prompt_tokens_details": object{"cached_tokens": CachedTokens},
		},
	}
}
