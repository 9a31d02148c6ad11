package llm

import (
	"context"
	"encoding/json"
	"net/http"
	"time"

	"github.com/tidwall/gjson"

	"github.com/tarski/tarski/internal/capability/httpfetch"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/effect"
)

// Tool makes model calls through the tool that has the models' HTTP resources. It is an effect.Tool
// and effect.Gated.
type Tool struct{ HTTP *httpfetch.Tool }

// Gate says whether a model's resource has its credential.
func (t Tool) Gate(resource, tenant string) effect.Gate { return t.HTTP.Gate(resource, tenant) }

// Attempt asks the model at most once.
func (t Tool) Attempt(ctx context.Context, call effect.Call) effect.Result {
	return under(call.Request, func(terms *terms) effect.Result { return t.HTTP.Exchange(ctx, call, terms.read) })
}

func under(req effect.Request, attempt func(*terms) effect.Result) effect.Result {
	var t terms
	if json.Unmarshal([]byte(gjson.GetBytes(req.Input, termsMember).Raw), &t) != nil || providers[t.Provider] == nil {
		return refused("llm.request.invalid", "the stored request cannot be read")
	}
	return attempt(&t)
}

// Supplied returns the receipt for an answer that an operator gives in a model's place, as valid
// JSON: the output if the request has a schema, and otherwise a string.
func Supplied(req effect.Request, given []byte) ([]byte, error) {
	result := under(req, func(t *terms) effect.Result {
		text, result := string(given), effect.Result{Outcome: effect.Done}
		if t.Schema != nil {
			result = t.validate(text)
		} else if v := gjson.Parse(text); v.Type == gjson.String {
			text = v.Str
		} else {
			result = refused("reconcile.invalid", "this model's answer is text, so the result is a JSON string")
		}
		result.Receipt = append([]byte(`{"response":{"status":200,"headers":{}},`), t.describe(answer{text: text}, result)[1:]...)
		return result
	})
	if result.Outcome != effect.Done {
		return nil, diag.New(result.Code, "%s", result.Detail)
	}
	return result.Receipt, nil
}

// IsEnvelope reports whether a body is a response in the format of the request's provider.
func IsEnvelope(req effect.Request, body string) bool {
	p := providers[gjson.GetBytes(req.Input, termsMember+".provider").Str]
	return p != nil && (p.decode(body).stopReason != "" || gjson.Get(body, "error").IsObject())
}

// Ending is how a scripted call ends.
type Ending string

// The endings.
const (
	Whole           Ending = "whole"
	Truncated       Ending = "truncated"
	Refused         Ending = "refused"
	CreditExhausted Ending = "credit_exhausted"
)

// Script is what a fixture has a model say.
type Script struct {
	Text   string
	Ending Ending
	Usage  Usage
}

// Answer returns the result that an attempt at req would have if the model said this. It opens nothing.
func (s Script) Answer(req effect.Request, now time.Time) effect.Result {
	if s.Ending == CreditExhausted {
		return Answer(req, http.StatusPaymentRequired, nil, nil, now)
	}
	return under(req, func(t *terms) effect.Result {
		p := providers[t.Provider]
		reason := map[Ending]string{Whole: p.whole[0], Truncated: p.cutShort, Refused: p.refused}[s.Ending]
		return httpfetch.Reader(func(reply httpfetch.Reply) effect.Result {
			return t.conclude(reply, answer{text: s.Text, stopReason: reason, usage: s.Usage})
		}).Answer(req, http.StatusOK, nil, nil, now)
	})
}

// Answer returns the result that an attempt at req would have on getting this response. It opens nothing.
func Answer(req effect.Request, status int, header http.Header, body []byte, now time.Time) effect.Result {
	return under(req, func(t *terms) effect.Result { return httpfetch.Reader(t.read).Answer(req, status, header, body, now) })
}
