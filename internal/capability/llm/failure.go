package llm

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tarski/tarski/internal/capability/httpfetch"
	"github.com/tarski/tarski/internal/effect"
)

const (
	codeRefused = "llm.refused"
	codeCredit  = "llm.credit.exhausted"
)

// cause is an error that its status does not tell from others. Both providers' signs are in one
// table, since gateways pass either on in the other's format.
type cause struct {
	code string
	// names are matched with the error's type and code, and phrases with its message.
	names, phrases []string
}

var causes = []cause{
	{
		codeCredit,
		[]string{
			"insufficient_quota", "credit_balance_exhausted", "billing_not_active", "billing_hard_limit_reached", "organization_usage_limit_exceeded",
			"organization_spend_limit_exceeded", "project_spend_limit_exceeded", "api_key_spend_limit_exceeded",
			"billing_error", "enforced_spend_limit_reached",
		},
		[]string{"Your credit balance is too low", "You have reached your specified"},
	},
	{"llm.context.exceeded", []string{"context_length_exceeded", "exceed_context_size_error"}, []string{"prompt is too long", "This model's maximum context length"}},
	{codeRefused, []string{"content_filter", "content_policy_violation"}, []string{"Output blocked by content filtering"}},
}

// statuses has what an error's type or code stands for, when it comes under a 200.
var statuses = map[string]int{
	"invalid_request_error": 400, "authentication_error": 401, "invalid_api_key": 401, "permission_error": 403,
	"not_found_error": 404, "request_too_large": 413, "rate_limit_error": 429, "rate_limit_exceeded": 429, "overloaded_error": 529,
}

// failed classes a response that has an error's status, an error object, or both.
func failed(reply httpfetch.Reply, failure gjson.Result) effect.Result {
	names := []string{failure.Get("details.error_code").Str, failure.Get("code").Str, failure.Get("type").Str}
	message := cmp.Or(failure.Get("message").Str, failure.Str, reply.Body)
	status := reply.Status
	if status/100 == 2 {
		status = cmp.Or(statuses[names[1]], statuses[names[2]], http.StatusBadGateway)
		if code := failure.Get("code").Int(); 400 <= code && code <= 599 {
			status = int(code)
		}
	}

	result := reply.Class(status)
	// A message may quote the prompt, so only its start is the provider's word.
	i := slices.IndexFunc(causes, func(c cause) bool {
		return slices.ContainsFunc(names, func(name string) bool { return slices.Contains(c.names, name) }) ||
			slices.ContainsFunc(c.phrases, func(phrase string) bool { return strings.HasPrefix(message, phrase) })
	})
	switch {
	case status == http.StatusPaymentRequired || i >= 0 && causes[i].code == codeCredit:
		result = refused(codeCredit, "the account cannot pay for the call, so add credit or raise the limit, and unblock it")
		result.Rejected = reply.Stamp()
	case i >= 0:
		result.Outcome, result.Code, result.Deferred = effect.Refused, causes[i].code, false
	case result.Outcome == effect.Done:
		result = refused("llm.response.invalid", "the status %d brings no answer", status)
	case status == http.StatusConflict && !reply.Promised(status):
		result.Outcome = effect.Unknown // both providers' SDKs try again
	}
	if message != "" {
		result.Detail += fmt.Sprintf(": %.500q", message)
	}
	return result
}
