package egress

import (
	"fmt"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/effect"
)

// The codes of a Failure.
const (
	CodeInvalid     = "http.request.invalid"
	CodeDenied      = "http.egress.denied"
	CodeCAFile      = "http.ca_file.invalid"
	CodeDNS         = "http.dns.failed"
	CodeConnect     = "http.connect.failed"
	CodeTLS         = "http.tls.failed"
	CodeTimeout     = "http.timeout"
	CodeInterrupted = "http.interrupted"
	CodeLost        = "http.connection.lost"
	CodeMalformed   = "http.response.malformed"
	CodeTooLarge    = "http.response.too_large"
	CodeUndecodable = "http.response.undecodable"
)

// Failure is every error of an exchange. It never quotes the response, which could echo a credential.
type Failure struct {
	// Outcome is Refused if the request may not be sent, NotTaken if no byte of it was, Unknown if
	// the answer did not arrive, and Done if it did but its body cannot be used.
	Outcome      effect.Outcome
	Code, Detail string
}

func (f *Failure) Error() string { return f.Code + ": " + f.Detail }

// Result is the failure as the end of an attempt.
func (f *Failure) Result() effect.Result {
	return effect.Result{Outcome: f.Outcome, Code: f.Code, Detail: f.Detail}
}

func failure(outcome effect.Outcome, code, format string, args ...any) *Failure {
	return &Failure{Outcome: outcome, Code: code, Detail: fmt.Sprintf(format, args...)}
}

func refusal(err *diag.Error) *Failure {
	if err.Hint != "" {
		return failure(effect.Refused, err.Code, "%s; %s", err.Message, err.Hint)
	}
	return failure(effect.Refused, err.Code, "%s", err.Message)
}

// TooLarge is the failure of a body over limit bytes.
func TooLarge(limit int) *Failure {
	return failure(effect.Done, CodeTooLarge, "the response body is over %d bytes once decoded", limit)
}
