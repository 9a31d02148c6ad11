package lineage

import (
	"encoding/json"
	"math"
	"strings"
	"time"

	"github.com/tarski/tarski/internal/capability/llm"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/record"
	"github.com/tarski/tarski/internal/value"
)

// Verdict is how a parked attempt is settled.
type Verdict string

// The verdicts.
const (
	Succeeded Verdict = "succeeded"
	Failed    Verdict = "failed"
	Again     Verdict = "retry"
)

// Resolution is an operator's word on a parked attempt.
type Resolution struct {
	Operator
	Outcome Verdict
	// Result is JSON, mapped as the body of the answer that was lost. It goes only with Succeeded.
	Result []byte
}

// Check fails unless the resolution makes sense, whatever it is applied to.
func (r Resolution) Check() error {
	const invalid = "reconcile.invalid"
	switch {
	case r.Outcome != Succeeded && r.Outcome != Failed && r.Outcome != Again:
		return diag.New(invalid, "the outcome is succeeded, failed or retry, not %.40q", r.Outcome)
	case r.Result != nil && r.Outcome != Succeeded:
		return diag.New(invalid, "a result goes only with the outcome succeeded")
	case r.Result != nil && !json.Valid(r.Result):
		return diag.New(invalid, "the result is not JSON")
	}
	return nil
}

// Resolve settles a parked attempt, and shows its effect afterwards. The id of an earlier attempt
// is refused: the operator has not seen what happened since.
func (l *Lineage) Resolve(attemptID string, resolution Resolution, now time.Time) (EffectView, error) {
	e, err := l.find(attemptID)
	if err != nil {
		return EffectView{}, err
	}
	l.advance(now)
	if e.status.State != record.Parked && !blockedByRestore(e.status) {
		return EffectView{}, wrongState(e, "resolve")
	}
	if attemptID != e.attemptID() {
		return EffectView{}, diag.New("reconcile.attempt.stale", "the parked attempt is %s, not %s", e.attemptID(), attemptID).WithClass(diag.Conflict)
	}
	if e.asked != nil && resolution.Outcome == Succeeded && resolution.Result == nil {
		return EffectView{}, diag.New("reconcile.result.missing", "a workflow or a caller waits for what %s returned", e.terms.Intent).
			WithHint("give it as JSON with --result; use --result null if it returns nothing")
	}
	r := resolution.sign(l.resolution(e, resolution.Outcome))
	r.Payload = e.resolutionPayload(resolution)
	if resolution.Result != nil {
		answer, err := e.supplied(resolution.Result)
		if err != nil {
			return EffectView{}, err
		}
		r.Transition.Receipt = l.receipt(e, e.status.Attempts, effect.Done, answer)
	}
	mapped, err := l.mapRecord(r)
	if err != nil {
		return EffectView{}, err
	}
	var notice string
	switch {
	case resolution.Outcome == Again:
		notice = l.keyNotice(e)
	case resolution.Outcome == Succeeded && resolution.Result == nil:
		notice = "no result was given, so the receipt mappers made no rows; rules see effect.succeeded"
	}
	l.commit(r, mapped)
	return l.viewWith(e, notice), nil
}

// supplied makes an operator's result into the answer that was lost.
func (e *Effect) supplied(result []byte) ([]byte, error) {
	if e.request.Tool == llm.Name {
		return llm.Supplied(*e.request, result)
	}
	answer := append(append([]byte(`{"output":`), oneLine(result)...), `,"request":`...)
	answer = append(append(answer, e.request.Input...), `,"response":{"status":200,"headers":{},"body":`...)
	return append(value.AppendQuoted(answer, string(result)), "}}"...), nil
}

func (l *Lineage) resolution(e *Effect, verdict Verdict) *record.Record {
	s := e.status
	switch verdict {
	case Succeeded:
		s = succeeded(s)
	case Failed:
		s.Unsettled, s.Resolved = 0, s.Attempts
		s = stopped(s, CodeResolved, "resolved as failed")
	case Again:
		// It stays unsettled: asking again does not say that the last attempt wrote nothing.
		s = l.cleared(e)
	}
	r := l.transition(record.KindResolved, e, s)
	r.Transition.Attempt = s.Attempts
	return r
}

func (e *Effect) resolutionPayload(r Resolution) []byte {
	b := e.appendSubject(nil, e.status.Attempts)
	b = value.AppendQuoted(append(b, `,"attempt_id":`...), e.attemptID())
	b = value.AppendQuoted(append(b, `,"outcome":`...), string(r.Outcome))
	b = value.AppendQuoted(append(b, `,"actor":`...), r.Actor)
	b = value.AppendQuoted(append(b, `,"reason":`...), r.Reason)
	// A model's words reach the rules only through its receipt, where the gate is.
	if r.Result != nil && e.request.Tool != llm.Name {
		b = append(append(b, `,"result":`...), oneLine(r.Result)...)
	}
	return append(b, '}')
}

// oneLine relies on valid JSON having line breaks only between tokens.
func oneLine(json []byte) string {
	return strings.NewReplacer("\n", "", "\r", "").Replace(string(json))
}

// keyNotice warns an operator who retries after the provider may have forgotten the key.
func (l *Lineage) keyNotice(e *Effect) string {
	const risk = "the provider may take this attempt as a new request"
	switch end := e.windowEnd(e.status); {
	case max(l.now.UnixMilli(), e.status.NotBefore) >= end:
		return "the idempotency key has expired by the time of the attempt, so " + risk
	case end != math.MaxInt64:
		return "the idempotency key will have expired after " + record.Moment(end).Format(time.RFC3339) + "; if it is not sent by then, " + risk
	}
	return ""
}
