package lineage

import (
	"time"

	"github.com/tarski/tarski/internal/app"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/record"
)

// Operator is who asked for a change, and why.
type Operator struct {
	Actor, Reason string
}

func (by Operator) sign(r *record.Record) *record.Record {
	r.Actor, r.Reason = by.Actor, by.Reason
	return r
}

// Action is something that an operator does to an effect.
type Action string

// The actions.
const (
	// Cancel stops an effect that is not in flight.
	Cancel Action = "cancel"
	// Unblock queues a blocked effect.
	Unblock Action = "unblock"
	// Retry grants a failed effect one more attempt.
	Retry Action = "retry"
)

// Operate does an action to an effect, and shows the effect afterwards.
func (l *Lineage) Operate(action Action, id string, by Operator, now time.Time) (EffectView, error) {
	e, err := l.find(id)
	if err != nil {
		return EffectView{}, err
	}
	l.advance(now)
	r, err := l.operation(action, e)
	if err != nil {
		return EffectView{}, err
	}
	notice := ""
	if action == Retry && r.Transition.Status.State == record.Parked {
		notice = "it was not sent: " + r.Transition.Status.Code + ", since it may have been retried after the backup was taken; settle it with tarski reconcile resolve"
	} else if action == Retry {
		notice = l.keyNotice(e)
	}
	l.commit(by.sign(r), app.Mapped{})
	return l.viewWith(e, notice), nil
}

func (l *Lineage) operation(action Action, e *Effect) (*record.Record, error) {
	s := e.status
	switch {
	case action == Cancel && cancellable(s):
		return l.transition(record.KindCancelled, e, cancelled(s)), nil
	case action == Unblock && blockedByRestore(s):
		return l.unblockRestored(e)
	case action == Unblock && s.State == record.Blocked:
		return l.transition(record.KindUnblocked, e, unblocked(s)), nil
	case action != Retry || s.State != record.Failed:
		return nil, wrongState(e, string(action))
	case e.asked != nil:
		return nil, refuseRetry("whoever asked for it has been told that it failed")
	case e.request == nil:
		return nil, refuseRetry("its values cannot be sent: %s", s.Detail)
	case e.identity.latest() != e:
		return nil, refuseRetry("a later generation, %s, has taken its place", e.identity.latest().id)
	case e.identity.binding == nil || !l.db.Contains(e.identity.binding.Relation, e.row):
		return nil, refuseRetry("%s is no longer derived", e.row.Fact(e.terms.Intent))
	}
	return l.retryFailed(e), nil
}

func refuseRetry(format string, args ...any) error {
	return diag.New("effect.retry.refused", "the effect cannot be retried: "+format, args...).WithClass(diag.Conflict)
}

func wrongState(e *Effect, verb string) error {
	err := diag.New("effect.state.conflict", "cannot %s %s: it is %s", verb, e.id, e.status.State).WithClass(diag.Conflict)
	if e.status.State == record.Parked {
		return err.WithHint("settle it with: tarski reconcile resolve %s --outcome succeeded|failed|retry", e.attemptID())
	}
	return err
}

// find returns the effect that an effect or attempt id names.
func (l *Lineage) find(id string) (*Effect, error) {
	effect, _ := SplitAttemptID(id)
	if e := l.effect(effect); e != nil {
		return e, nil
	}
	return nil, NoSuchEffect(id)
}

// NoSuchEffect returns the error for an id that names nothing.
func NoSuchEffect(id string) error {
	return diag.New("effect.not_found", "no effect or attempt has the id %.100q", id).
		WithClass(diag.NotFound).WithHint("tarski effects list shows the ids")
}
