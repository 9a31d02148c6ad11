package lineage

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/record"
)

// This file decides every change of status. Two rules hold on all paths. A write with an
// unsettled attempt is sent again only while that is safe, or an operator has granted it. And it
// fails only by a resolution: everything else that would fail it goes through stopped, and parks.

// The codes that the lifecycle gives to effects and holds.
const (
	CodeCancelled   = "cancelled"
	CodeConflict    = "effect.conflict"
	CodeBackfill    = "program.backfill"
	CodeSaturated   = "queue.saturated"
	CodeOverQuota   = "http.quota.exceeded"
	CodeExhausted   = "retry.exhausted"
	CodeKeyExpired  = "idempotency.key.expired"
	CodeInterrupted = "attempt.interrupted"
	CodeLeaseLost   = "attempt.lease_lost"
	CodeResolved    = "reconcile.failed"
	CodeViolated    = "invariant.violated"
	CodeRunaway     = "admission.runaway"
	CodeQuarantined = "observation.quarantined"
)

// interrupted is the result of an attempt whose process ended before it did.
var interrupted = effect.Result{Outcome: effect.Unknown, Code: CodeInterrupted, Detail: "the runtime stopped before the answer was recorded"}

func become(s record.Status, state record.State, code, detail string) record.Status {
	s.State, s.Code, s.Detail, s.Gated, s.Stamp, s.Pending = state, code, detail, false, "", false
	if state.Terminal() {
		s.Handle = ""
	}
	return s
}

func queued(s record.Status) record.Status { return become(s, record.Queued, "", "") }

func blocked(s record.Status, code, detail string) record.Status {
	return become(s, record.Blocked, code, detail)
}

// gated blocks until the tool's gate is open under a stamp other than this one.
func gated(s record.Status, code, detail, stamp string) record.Status {
	s = blocked(s, code, detail)
	s.Gated, s.Stamp, s.NotBefore = true, stamp, 0
	return s
}

func succeeded(s record.Status) record.Status {
	s.Unsettled, s.NotBefore = 0, 0
	return become(s, record.Succeeded, "", "")
}

// stopped ends the attempts: the effect fails, unless one of them may have written.
func stopped(s record.Status, code, detail string) record.Status {
	s.Granted = false
	if s.Unsettled > 0 {
		return become(s, record.Parked, code, detail)
	}
	return become(s, record.Failed, code, detail)
}

func cancellable(s record.Status) bool {
	return s.State == record.Queued || s.State == record.Blocked || s.State == record.Parked && s.Unsettled == 0
}

// InDoubt reports whether an attempt may have written without our knowing.
func (e *Effect) InDoubt() bool { return e.status.Unsettled > 0 }

func cancelled(s record.Status) record.Status {
	if s.Unsettled > 0 {
		return stopped(s, CodeCancelled, "cancelled, but an earlier attempt may have written")
	}
	return stopped(s, CodeCancelled, "")
}

func keyExpired(s record.Status) record.Status {
	return stopped(s, CodeKeyExpired, "the outcome is unknown, and no retry can be made within the idempotency key's window")
}

// granted allows one more attempt, whatever came before.
func granted(s record.Status) record.Status {
	s.Granted = true
	return queued(s)
}

// windowEnd is when repeating stops being safe. It falls a hundredth short of the provider's
// window, so that a request that starts in time also arrives in time.
func (e *Effect) windowEnd(s record.Status) int64 {
	if window := e.request.Safety.Window; window > 0 && s.FirstSent > 0 {
		return s.FirstSent + (window - window/100).Milliseconds()
	}
	return math.MaxInt64
}

func (e *Effect) repeatable(s record.Status, now int64) bool {
	return e.request.Safety.Repeatable && now < e.windowEnd(s)
}

// beforeAttempt returns the status of a queued effect that must not start after all.
func (e *Effect) beforeAttempt(now int64) (_ record.Status, stop bool) {
	s, bound := e.status, e.terms.Retry.MaxElapsed.Milliseconds()
	switch {
	case s.Granted, s.Handle != "":
	case s.Unsettled > 0 && s.Lost != 0 && !e.request.Safety.Repeatable:
		return parkedByRestore(s), true
	case s.Unsettled > 0 && !e.repeatable(s, now):
		return keyExpired(s), true
	case bound > 0 && s.NotBefore > 0 && now > s.FirstTried+bound:
		return e.exhausted(s), true
	}
	return s, false
}

// afterAttempt returns the status once the attempt in flight has ended.
func (e *Effect) afterAttempt(result effect.Result, now time.Time) record.Status {
	s := become(e.status, record.Queued, result.Code, result.Detail)
	if result.Outcome == effect.Refused && result.Rejected != "" {
		return gated(s, result.Code, result.Detail, result.Rejected)
	}
	if polls(s, result) {
		return afterPoll(s, result, now)
	}
	if result.Outcome != effect.NotTaken {
		s.Granted = false
		if s.FirstSent == 0 {
			s.FirstSent = e.since
		}
	}
	if result.RetryAfter > 0 {
		s.NotBefore = after(now, result.RetryAfter) // an operator's retry waits for it too
	}
	switch result.Outcome {
	case effect.Done:
		return e.afterSuccess(s, result)
	case effect.Refused:
		if result.Final {
			s.Unsettled = 0
		}
		return stopped(s, result.Code, result.Detail)
	case effect.NotTaken:
		return e.retried(s, result, now)
	}
	if !e.repeatable(s, now.UnixMilli()) {
		s.Unsettled++
		return stopped(s, result.Code, result.Detail)
	}
	if !e.request.Safety.Read && !result.Deferred {
		s.Unsettled++
	}
	if e.status.Granted { // the grant was for this attempt alone
		return e.exhausted(s)
	}
	return e.retried(s, result, now)
}

// afterSuccess fails a read whose answer cannot be used, and parks such a write.
func (e *Effect) afterSuccess(s record.Status, result effect.Result) record.Status {
	if result.Code == "" {
		return succeeded(s)
	}
	if !e.request.Safety.Read {
		s.Unsettled++
	}
	return stopped(s, result.Code, result.Detail)
}

func (e *Effect) retried(s record.Status, result effect.Result, now time.Time) record.Status {
	policy := e.terms.Retry
	next := after(now, policy.Delay(e.id, s.Attempts, result.RetryAfter))
	if policy.MaxAttempts > 0 && s.Attempts >= policy.MaxAttempts ||
		policy.MaxElapsed > 0 && next > s.FirstTried+policy.MaxElapsed.Milliseconds() {
		return e.exhausted(s)
	}
	if s.Unsettled > 0 && !s.Granted && next >= e.windowEnd(s) {
		return keyExpired(s)
	}
	s.NotBefore = next
	return s
}

func (e *Effect) exhausted(s record.Status) record.Status {
	s = stopped(s, CodeExhausted, fmt.Sprintf("gave up after attempt %d: %s: %s", s.Attempts, s.Code, s.Detail))
	if e.terms.Retry.Reconcile {
		s.State = record.Parked
	}
	return s
}

// afterLateAnswer returns the status once an attempt that was given up on has ended after all.
// It settles what is still open and never overwrites what is settled.
func (e *Effect) afterLateAnswer(attempt int, result effect.Result) record.Status {
	s := e.status
	s.Awaited = slices.DeleteFunc(slices.Clone(s.Awaited), func(n int) bool { return n == attempt })
	done, refused, last := result.Outcome == effect.Done, result.Outcome == effect.Refused, attempt == s.Attempts
	resolved := attempt <= s.Resolved
	switch {
	case done && (resolved || s.State == record.Failed), refused && s.State == record.Succeeded && s.Attempts == 1:
		s.Conflict = true
	case done && !last && !e.repeats:
		s.Conflict = true // a retry was granted on the belief that this attempt had not written
	}
	switch {
	case s.State.Terminal():
	case done:
		if s.State == record.InFlight {
			s.Awaited = append(s.Awaited, s.Attempts)
		}
		return e.afterSuccess(s, result)
	case result.Accepted != nil && last && s.State == record.Parked:
		s.Handle, s.Within = result.Accepted.Handle, result.Accepted.Within // so a retry polls, and sends nothing
	case result.Outcome == effect.NotTaken && last && !resolved && s.State == record.Parked && s.Code == CodeLeaseLost && s.Unsettled == 1:
		s.Unsettled = 0 // the one attempt in doubt was never sent
		return queued(s)
	case refused && !resolved && s.Handle == "": // else the next poll learns the same
		s.Unsettled = max(s.Unsettled-1, 0)
		if last && s.Code == CodeCancelled {
			return cancelled(s)
		}
		if last && result.Rejected != "" {
			return gated(s, result.Code, result.Detail, result.Rejected)
		}
		if last {
			return stopped(s, result.Code, result.Detail)
		}
	}
	return s
}

// after rounds up, so that nothing happens earlier than asked.
func after(now time.Time, wait time.Duration) int64 {
	return now.Add(wait).Add(time.Millisecond - 1).UnixMilli()
}
