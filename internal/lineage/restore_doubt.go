package lineage

import (
	"cmp"
	"slices"
	"time"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/record"
)

// An effect in doubt has a Status.Lost. If it is a write, the send that may have been lost counts
// as an unsettled attempt, so the rules of status.go keep it from failing or being repeated on a
// guess. What it causes is in doubt too, until an operator says that it had not gone out.

// inward has the tools that write only to the store, so that the restore undid whatever they had done.
var inward = []string{"blob.put", "state.save", "state.clear", "workflow.start", "workflow.report", "workflow.cancel"}

// earlier returns the earlier of two times, where 0 is none.
func earlier(a, b int64) int64 { return min(cmp.Or(a, b), cmp.Or(b, a)) }

// doubted returns the status of an effect that may have been done at any time from lost on.
func doubted(s record.Status, request *effect.Request, lost int64) record.Status {
	s.Lost, s.Granted, s.Awaited = earlier(s.Lost, lost), false, nil
	if request != nil && request.Due == 0 && !request.Safety.Read && !slices.Contains(inward, request.Tool) {
		s.Unsettled, s.FirstSent = s.Unsettled+1, earlier(s.FirstSent, lost)
	}
	return s
}

// safeAfterRestore reports whether the next attempt can do no harm. That of a handle only polls.
func (e *Effect) safeAfterRestore(s record.Status, now int64) bool {
	return e.request.Safety.Read || s.Handle != "" || e.repeatable(s, now)
}

func blockedByRestore(s record.Status) bool {
	return s.State == record.Blocked && s.Code == CodeRestored
}

func parkedByRestore(s record.Status) record.Status {
	was := s.State.String()
	if s.Code != "" {
		was += " (" + s.Code + ")"
	}
	return become(s, record.Parked, CodeRestored, "it was "+was+" in the backup that the store was restored from, and may have been sent since "+
		record.Moment(s.Lost).Format(time.RFC3339))
}

// restored returns the status of an effect that the backup had.
func (l *Lineage) restored(e *Effect) (_ record.Status, changed bool) {
	s, lost := e.status, l.restoration
	if s.State.Terminal() || e.due > lost.until {
		return s, false
	}
	if s.State == record.InFlight {
		lost.from = min(lost.from, e.since)
	}
	s = doubted(s, e.request, max(lost.from, e.due))
	if e.isTimer() || e.request.Safety.Read || s.State != record.Parked && e.safeAfterRestore(s, lost.until) {
		return s, true
	}
	return parkedByRestore(s), true
}

// doubt gives an admission the status that a restore calls for, if any. cause may be nil.
func (l *Lineage) doubt(a *record.Admission, cause *Effect) {
	if l.restoration.id == "" {
		return
	}
	lost, now := l.earliest(a, cause), l.now.UnixMilli()
	isTimer := a.Terms.Queue == nil
	if isTimer && a.Request != nil && lost != 0 {
		// A chain of timers is in doubt only for as far as it could have run.
		if lost += max(a.Request.Due-now, 0); lost > l.restoration.until {
			lost = 0
		}
	}
	if lost == 0 {
		return
	}
	a.Status = doubted(a.Status, a.Request, lost)
	if a.Status.State != record.Queued || isTimer {
		return
	}
	if e := (Effect{request: a.Request}); l.restoration.pending || !e.safeAfterRestore(a.Status, now) {
		a.Status = blocked(a.Status, CodeRestored, "the store was restored from a backup, and this may have been sent since "+
			record.Moment(lost).Format(time.RFC3339))
	}
}

// earliest returns when an admission may first have been made in the lost time, or 0 if it cannot have been.
func (l *Lineage) earliest(a *record.Admission, cause *Effect) (lost int64) {
	during := l.restoration.pending
	if a.Terms.Asker == record.Workflow {
		// What the run was waiting for at the restore may have come in the lost time.
		cause = l.run.lastSettled()
		during = during || cause == nil || cause.since <= l.restoration.until
	}
	if cause != nil {
		lost = cause.status.Lost // perhaps from an earlier restore
		// What its failure makes room for, as under a cap, needed no send of it to go out.
		if cause.status.State == record.Failed {
			lost = cmp.Or(lost, cause.status.Cleared)
		}
	}
	if during {
		lost = earlier(lost, l.restoration.from)
	}
	return earlier(lost, l.foreseenLost(a))
}

// lastSettled returns the step whose answer the run had last, or nil.
func (run *Run) lastSettled() (last *Effect) {
	var head uint64
	for _, c := range run.Commands {
		if c.Effect != nil && c.Effect.asked.settled > head {
			last, head = c.Effect, c.Effect.asked.settled
		}
	}
	return last
}

// cleared grants an attempt. If that is unsafe the operator has found that nothing went out, and so nothing followed from its success.
func (l *Lineage) cleared(e *Effect) record.Status {
	s := granted(e.status)
	if !e.safeAfterRestore(s, l.now.UnixMilli()) {
		s.Cleared, s.Lost = cmp.Or(s.Lost, s.Cleared), 0
	}
	return s
}

// unblockRestored is an operator's unblocking of an effect that a restore blocked.
func (l *Lineage) unblockRestored(e *Effect) (*record.Record, error) {
	if l.restoration.pending {
		return nil, diag.New(CodeRestorePending, "%s stays blocked until the restore is ended", e.id).WithClass(diag.Conflict).
			WithHint("end it with `tarski restore --end`, or settle this one with: tarski reconcile resolve %s --outcome succeeded|failed|retry", e.attemptID())
	}
	return l.transition(record.KindUnblocked, e, l.cleared(e)), nil
}

// retryFailed is an operator's retry of a failed effect. If it had failed by the time of the
// backup, someone may have retried it since.
func (l *Lineage) retryFailed(e *Effect) *record.Record {
	if l.restore == nil || e.since > l.restore.Through || e.isTimer() {
		return l.transition(record.KindRetried, e, granted(e.status))
	}
	s := doubted(e.status, e.request, l.restore.From)
	if e.safeAfterRestore(s, l.now.UnixMilli()) {
		return l.transition(record.KindRetried, e, granted(s))
	}
	return l.transition(record.KindRetried, e, parkedByRestore(s))
}
