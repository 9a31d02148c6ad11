package lineage

import (
	"cmp"
	"time"

	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/record"
)

// A provider may take work and finish it later. The effect then keeps the provider's handle, and
// each further attempt only asks how the work stands. Between them it is queued like any retry, so
// it holds no slot and outlives the process. The send counts as unsettled until the work ends.

// CodeOverdue parks an effect whose provider has not finished in time.
const CodeOverdue = "effect.overdue"

// polls reports whether an attempt's result is for afterPoll to judge.
func polls(s record.Status, result effect.Result) bool {
	return result.Outcome != effect.Done && (s.Handle != "" || result.Accepted != nil)
}

// afterPoll returns the status once the work has been taken, or asked after. A poll changes
// nothing, so it is repeated until the deadline whatever the request's safety and retry policy.
func afterPoll(s record.Status, result effect.Result, now time.Time) record.Status {
	if s.Handle == "" {
		s.Handle, s.Within, s.Deadline, s.Unsettled = result.Accepted.Handle, result.Accepted.Within, 0, s.Unsettled+1
	}
	if s.Granted = false; s.Deadline == 0 {
		s.Deadline = after(now, s.Within)
	}
	switch {
	case result.Outcome == effect.Refused:
		s.Handle, s.Unsettled = "", max(s.Unsettled-1, 0)
		return stopped(s, result.Code, result.Detail)
	case result.Forgotten:
		s.Handle = "" // so a retry that an operator grants sends the request again
		return stopped(s, result.Code, result.Detail)
	case now.UnixMilli() >= s.Deadline:
		s.Deadline = 0 // so a retry that an operator grants waits as long again
		return stopped(s, CodeOverdue, "not finished within "+s.Within.String()+": "+result.Detail)
	}
	s.NotBefore = min(after(now, cmp.Or(result.RetryAfter, time.Second)), s.Deadline)
	return s
}
