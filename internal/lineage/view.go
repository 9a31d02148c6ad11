package lineage

import (
	"cmp"
	"encoding/json"
	"iter"
	"slices"
	"time"

	"github.com/tarski/tarski/internal/record"
	"github.com/tarski/tarski/internal/value"
)

// EffectView is an effect as operators are shown it.
type EffectView struct {
	ID       string          `json:"id"`
	Lineage  string          `json:"lineage"`
	Intent   string          `json:"intent"`
	Identity json.RawMessage `json:"identity"`
	Values   json.RawMessage `json:"values"`
	State    string          `json:"state"`
	Code     string          `json:"code"`
	Detail   string          `json:"detail,omitempty"`
	Conflict bool            `json:"conflict,omitempty"`
	// WaitsFor is "held" or "earlier_generation" if that keeps a queued effect from starting.
	WaitsFor  string    `json:"waits_for,omitempty"`
	Since     time.Time `json:"since"`
	NotBefore time.Time `json:"not_before,omitzero"`

	Attempts int `json:"attempts"`
	// AttemptID and Session are those of the last attempt.
	AttemptID string `json:"attempt_id,omitempty"`
	Session   int    `json:"session,omitempty"`
	// Unsettled counts the attempts that may have written without our knowing.
	Unsettled int `json:"-" cbor:"unsettled,omitempty"`

	// Head is that of the admission.
	Head         uint64 `json:"head"`
	CausedBy     uint64 `json:"caused_by"`
	Queue        string `json:"queue,omitempty"`
	PolicyDigest string `json:"policy_digest"`
	QueueDigest  string `json:"queue_digest"`
	// Request is the frozen request. After a success only the admission's record has it.
	Request json.RawMessage `json:"request,omitempty"`
	// Notice is what an operator should know about the change that they just made.
	Notice string `json:"notice,omitempty"`

	// Real is set if the view is masked.
	Real *EffectView `json:"-" cbor:"real,omitempty"`
}

// Filter selects effects. An empty field selects all.
type Filter struct {
	// State is a state's name, or "open" or "terminal".
	State  string
	Code   string
	Intent string
	// Session is the one that started the last attempt.
	Session int
	// After is the head of the last admission to skip.
	After uint64
}

func (f Filter) selects(e *Effect, s record.Status) bool {
	group := "open"
	if s.State.Terminal() {
		group = "terminal"
	}
	return (f.State == "" || f.State == s.State.String() || f.State == group) && (f.Code == "" || f.Code == s.Code) &&
		(f.Intent == "" || f.Intent == e.terms.Intent) && (f.Session == 0 || f.Session == s.Session)
}

// Effects yields the selected effects in order of admission. An attempt in flight that is not
// running was cut short; its effect is shown as Resume will record it, since looking writes nothing.
func (l *Lineage) Effects(f Filter, running func(effect string) bool) iter.Seq[EffectView] {
	return func(yield func(EffectView) bool) {
		if f.Session != 0 && l.detached {
			return // its records name the sessions of its origin
		}
		from, _ := slices.BinarySearchFunc(l.effects, f.After+1, func(e *Effect, head uint64) int { return cmp.Compare(e.head, head) })
		for _, e := range l.effects[from:] {
			if s := l.recovered(e, running); f.selects(e, s) && !yield(l.view(e, s)) {
				return
			}
		}
	}
}

// Effect shows the effect that an effect or attempt id names, as Effects would.
func (l *Lineage) Effect(id string, running func(effect string) bool) (EffectView, error) {
	e, err := l.find(id)
	if err != nil {
		return EffectView{}, err
	}
	return l.view(e, l.recovered(e, running)), nil
}

func (l *Lineage) recovered(e *Effect, running func(effect string) bool) record.Status {
	if l.cutShort(e, running) {
		return e.afterAttempt(interrupted, record.Moment(l.time))
	}
	return e.status
}

func (l *Lineage) viewWith(e *Effect, notice string) EffectView {
	v := l.view(e, e.status)
	v.Notice = notice
	return v
}

func (l *Lineage) view(e *Effect, s record.Status) EffectView {
	v := EffectView{
		ID: e.id, Lineage: l.stored, Intent: e.terms.Intent,
		Identity: value.Portable(e.terms.AppendIdentity(nil, e.row)), Values: shown(e.terms.Columns, e.row),
		State: s.State.String(), Code: s.Code, Detail: s.Detail, Conflict: s.Conflict, Since: record.Moment(e.since),
		Attempts: s.Attempts, Session: s.Session, Unsettled: s.Unsettled, Head: e.head, CausedBy: e.causedBy,
		PolicyDigest: e.terms.RetryDigest, QueueDigest: e.terms.QueueDigest,
	}
	if !s.State.Terminal() {
		v.NotBefore = record.Moment(max(s.NotBefore, e.due))
	}
	if e.status.State == record.Queued {
		v.WaitsFor = l.stall(e)
	}
	if s.Attempts > 0 || s.State == record.Parked || blockedByRestore(s) {
		v.AttemptID = e.attemptID()
	}
	if !e.isTimer() {
		v.Queue = e.terms.Queue.Name
	}
	if e.request != nil {
		v.Request = value.Portable(e.request.Input)
	}
	return l.maskEffect(v, s)
}

func shown(columns []string, row value.Row) json.RawMessage {
	return value.Portable(value.AppendObject(nil, columns, row))
}
