package lineage

import (
	"slices"
	"strconv"
	"time"

	"github.com/tarski/tarski/internal/app"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/record"
	"github.com/tarski/tarski/internal/value"
)

// Gates tells whether a request's tool has what it needs.
type Gates func(tool, resource, tenant string) effect.Gate

// Start records the start of an effect's next attempt, which the caller makes once that record
// is stored. It reports false if the effect must not start; Work then says why.
func (l *Lineage) Start(id string, session int, gates Gates, now time.Time) (effect.Call, bool) {
	e := l.ready(id, now)
	if e == nil {
		return effect.Call{}, false
	}
	s, stop := e.beforeAttempt(now.UnixMilli())
	if stop {
		l.commit(l.transition(record.KindStopped, e, s), app.Mapped{})
		return effect.Call{}, false
	}
	if !l.passes(e, gates) {
		return effect.Call{}, false
	}
	s = become(s, record.InFlight, "", "")
	s.Attempts, s.Session, s.NotBefore = s.Attempts+1, session, 0
	if s.FirstTried == 0 {
		s.FirstTried = now.UnixMilli()
	}
	r := l.transition(record.KindStarted, e, s)
	r.Transition.Attempt = s.Attempts
	l.commit(r, app.Mapped{})
	call := effect.Call{Effect: id, Attempt: s.Attempts, Lineage: l.name, Tenant: l.tenant, Request: *e.request, Handle: s.Handle}
	if e.request.Safety.Window > 0 && s.Unsettled > 0 && !s.Granted {
		call.SendBy = record.Moment(e.windowEnd(s))
	}
	call.Mapped, call.Class, call.Lost = e.asked == nil, l.class, s.Lost
	if e.asked != nil {
		call.Actor = e.asked.actor
	}
	return call, true
}

// passes blocks an effect whose gate is shut, and reports whether it is open.
func (l *Lineage) passes(e *Effect, gates Gates) bool {
	gate := gates(e.request.Tool, e.request.Resource, l.tenant)
	if gate.Code != "" {
		l.commit(l.transition(record.KindBlocked, e, gated(e.status, gate.Code, gate.Detail, "")), app.Mapped{})
	}
	return gate.Code == ""
}

// ready returns the effect if nothing in the lineage keeps it from starting now.
func (l *Lineage) ready(id string, now time.Time) *Effect {
	e := l.effect(id)
	if e == nil || e.isTimer() || l.detached {
		return nil
	}
	l.advance(now)
	if e.status.State != record.Queued || e.status.NotBefore > now.UnixMilli() || l.stall(e) != "" {
		return nil
	}
	return e
}

// Due returns when a queued effect could first have started, had its queue let it.
func (l *Lineage) Due(id string) (queue string, at time.Time) {
	e := l.effect(id)
	if e == nil || e.isTimer() {
		return "", at
	}
	// The order of admission is a time too, and finer than a record's.
	if at = record.Moment(max(e.since, e.status.NotBefore)); e.order/int64(time.Millisecond) == at.UnixMilli() {
		at = time.Unix(0, e.order)
	}
	return e.terms.Queue.Name, at
}

// Finish records how an attempt ended. Doing so twice changes nothing, so a caller that cannot
// tell whether the record was stored may call it again.
func (l *Lineage) Finish(id string, attempt int, result effect.Result, now time.Time) {
	e := l.effect(id)
	if e == nil {
		return
	}
	l.advance(now)
	l.Classify(result.Class)
	switch current := e.status.State == record.InFlight && e.status.Attempts == attempt; {
	case current && result.Pending:
		l.shift(id, record.KindPending, now, func(s record.Status) (record.Status, bool) {
			s.Pending = true
			return s, e.attempting()
		})
	case current:
		l.conclude(e, attempt, result, func(result effect.Result) record.Status { return e.afterAttempt(result, now) })
	case slices.Contains(e.status.Awaited, attempt):
		l.conclude(e, attempt, result, func(result effect.Result) record.Status { return e.afterLateAnswer(attempt, result) })
	}
}

// Abandon gives up on the attempt in flight because its lease ran out. Finish still takes its answer.
func (l *Lineage) Abandon(id string, now time.Time) {
	e := l.effect(id)
	if e == nil || !e.attempting() {
		return
	}
	l.advance(now)
	lost := effect.Result{Outcome: effect.Unknown, Code: CodeLeaseLost, Detail: "the lease ran out before the answer came"}
	l.conclude(e, e.status.Attempts, lost, func(result effect.Result) record.Status {
		s := e.afterAttempt(result, now)
		s.Awaited = append(slices.Clone(s.Awaited), s.Attempts)
		return s
	})
}

// Abandoned is an attempt that TakeOver gave up on.
type Abandoned struct {
	Effect  string
	Session int
	Started time.Time
	Request *effect.Request
	Queue   *effect.QueuePolicy
}

// TakeOver comes before Resume where the lineage's last owner may still be alive. It gives up on
// each attempt in flight that is not running here, so that its answer counts if it comes.
func (l *Lineage) TakeOver(running func(effect string) bool, now time.Time) (abandoned []Abandoned) {
	for _, e := range l.effects {
		if l.cutShort(e, running) {
			abandoned = append(abandoned, Abandoned{e.id, e.status.Session, record.Moment(e.since), e.request, e.terms.Queue})
			l.Abandon(e.id, now)
		}
	}
	return abandoned
}

// Resume must be the first command after Load. It activates the program, and ends as unknown
// each attempt in flight that is not running.
func (l *Lineage) Resume(running func(effect string) bool, now time.Time) {
	if l.head == 0 {
		return
	}
	l.advance(now)
	for _, e := range l.effects {
		if l.cutShort(e, running) {
			l.Finish(e.id, e.status.Attempts, interrupted, now)
		}
	}
}

// cutShort reports whether an effect has an attempt in flight that nobody is running.
func (l *Lineage) cutShort(e *Effect, running func(effect string) bool) bool {
	return e.attempting() && !l.detached && !running(e.id)
}

// conclude records a result with the status that decide gives it. Evidence is always recorded:
// a receipt that cannot be mapped is stored without rows, and is a success that cannot be used.
func (l *Lineage) conclude(e *Effect, attempt int, result effect.Result, decide func(effect.Result) record.Status) {
	r := l.transition(record.KindEnded, e, e.status)
	r.Transition.Attempt, r.Transition.Outcome = attempt, result.Outcome
	var mapped app.Mapped
	if result.Receipt != nil {
		r.Kind, r.Payload = e.terms.ReceiptKind, l.receipt(e, attempt, result.Outcome, result.Receipt)
		var err error
		if result.Outcome == effect.Done && result.Code != "" {
			r.Unmapped = result.Code
		} else if mapped, err = l.mapRecord(r); err != nil {
			problem := diag.From(err)
			r.Unmapped, r.Note = problem.Code, &record.Note{Detail: placed(problem)}
			if result.Outcome == effect.Done {
				result.Code, result.Detail = problem.Code, r.Note.Detail
			}
		}
	}
	r.Transition.Status = decide(result)
	l.commit(r, mapped)
}

// receipt returns what was captured, a JSON object, with the members that every receipt has.
func (l *Lineage) receipt(e *Effect, attempt int, outcome effect.Outcome, captured []byte) []byte {
	b := e.appendSubject(make([]byte, 0, 384+len(captured)), attempt)
	b = value.AppendQuoted(append(b, `,"request_id":`...), record.AttemptID(e.id, attempt))
	b = strconv.AppendUint(append(b, `,"caused_by":`...), e.causedBy, 10)
	b = value.AppendQuoted(append(b, `,"outcome":`...), string(outcome))
	b = record.Moment(l.now.UnixMilli()).AppendFormat(append(b, `,"captured_at":"`...), time.RFC3339Nano)
	b = append(b, '"')
	if len(captured) > len("{}") {
		b = append(b, ',')
	}
	return append(b, captured[1:]...)
}

// appendSubject opens a JSON object with the members that name an attempt.
func (e *Effect) appendSubject(b []byte, attempt int) []byte {
	b = value.AppendQuoted(append(b, `{"effect":`...), e.id)
	b = strconv.AppendInt(append(b, `,"attempt":`...), int64(attempt), 10)
	b = value.AppendQuoted(append(b, `,"intent":`...), e.terms.Intent)
	return e.terms.AppendIdentity(append(b, `,"identity":`...), e.row)
}
