package llmtest

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"
)

var anthropic = service{
	path: "/v1/messages", system: "system",
	key: func(h http.Header) string {
		return cmp.Or(h.Get("X-Api-Key"), strings.TrimPrefix(h.Get("Authorization"), "Bearer "))
	},
	check: checkAnthropic, respond: respondAnthropic,
}

func checkAnthropic(header http.Header, body gjson.Result) string {
	members := "model messages system max_tokens stop_sequences output_config thinking metadata service_tier cache_control"
	switch header.Get("Anthropic-Version") {
	case "2023-06-01":
		members += " temperature top_p top_k"
	case "2026-10-21":
	default:
		return "anthropic-version is missing or unknown"
	}
	format := body.Get("output_config.format")
	switch {
	case !body.Get("max_tokens").Exists():
		return "max_tokens is required"
	case body.Get("messages.0.role").Str == "system":
		return "the system prompt is a parameter, not a role"
	case format.Exists() && (format.Get("type").Str != "json_schema" || !format.Get("schema").IsObject()):
		return "output_config.format must be a json_schema"
	}
	return cmp.Or(checkMembers(body, members), checkSchema(format.Get("schema"), func(s gjson.Result) string {
		if s.Get("minItems").Int() > 1 || s.Get("anyOf").Exists() && s.Get("type").Exists() {
			return "minItems above 1, and anyOf beside type, are not supported"
		}
		return checkMembers(s, `type title description default enum const $ref $defs definitions anyOf allOf properties required
			additionalProperties items pattern format minItems`)
	}))
}

func respondAnthropic(model string, r Reply) (int, object) {
	failure := func(status int, e object) (int, object) {
		return status, object{"type": "error", "error": e, "request_id": "req_1"}
	}
	invalid := func(message string) (int, object) {
		return failure(400, object{"type": "invalid_request_error", "message": message})
	}
	content := []object{{"type": "thinking", "thinking": "First, read the question.", "signature": "c2ln"}, {"type": "text", "text": r.Text}}
	reason, details := "end_turn", object(nil)
	switch r.Ending {
	case Whole:
	case Truncated:
		reason = "max_tokens"
	case Refused:
		reason, content, details = "refusal", []object{}, object{"type": "refusal", "category": nil, "explanation": "The request was declined."}
	case Filtered:
		reason = "refusal"
	case RateLimited:
		return failure(429, object{"type": "rate_limit_error", "message": "This request would exceed the rate limit"})
	case Overloaded:
		return failure(529, object{"type": "overloaded_error", "message": "Overloaded"})
	case OutOfCredit:
		return invalid("Your credit balance is too low to access the Anthropic API.")
	case SpendLimit:
		return failure(429, object{"type": "rate_limit_error", "message": "The monthly cap is reached", "details": object{"error_code": "enforced_spend_limit_reached"}})
	case ContextOverflow:
		return invalid("prompt is too long: 200001 tokens > 200000 maximum")
	case badKey:
		return failure(401, object{"type": "authentication_error", "message": "invalid x-api-key"})
	case badRequest:
		return invalid(r.Text)
	}
	return 200, object{
		"id": "msg_1", "type": "message", "role": "assistant", "model": model, "content": content,
		"stop_reason": reason, "stop_sequence": nil, "stop_details": details,
		"usage": object{
			"input_tokens": InputTokens - CachedTokens, "cache_creation_input_tokens": 0, "cache_read_input_tokens": CachedTokens, "output_tokens": OutputTokens,
		},
	}
}
