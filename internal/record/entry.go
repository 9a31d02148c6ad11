package record

import (
	"encoding/json"
	"time"

	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/value"
)

// Entry is a record as people and programs are shown it.
type Entry struct {
	Head     uint64          `json:"head"`
	Kind     string          `json:"kind"`
	Time     time.Time       `json:"time"`
	ID       string          `json:"id,omitempty"`
	Source   string          `json:"source,omitempty"`
	Actor    string          `json:"actor,omitempty"`
	Reason   string          `json:"reason,omitempty"`
	Unmapped string          `json:"unmapped,omitempty"`
	Payload  json.RawMessage `json:"payload"`
	// Effect, and the fields after it, are set if the record is about an effect. They show it after the record.
	Effect string `json:"effect,omitempty"`
	State  string `json:"state,omitempty"`
	Code   string `json:"code,omitempty"`
	Detail string `json:"detail,omitempty"`

	// Real is set if the entry is masked.
	Real *Entry `json:"-" cbor:"real,omitempty"`
}

// Entry shows the record, masked. One that is not an observation gets a payload that describes it.
func (r *Record) Entry() Entry {
	e := Entry{
		Head: r.Head, Kind: r.Kind, Time: Moment(r.Time), ID: r.ID, Source: r.Source, Actor: r.Actor,
		Reason: r.Reason, Unmapped: r.Unmapped, Payload: value.Portable(r.describe()), Effect: r.Effect(),
	}
	switch {
	case r.Admission != nil:
		e.show(r.Admission.Status)
	case r.Transition != nil:
		e.show(r.Transition.Status)
	}
	if r.Note != nil && r.Note.Detail != "" {
		e.Detail = r.Note.Detail
	}
	return r.mask(e)
}

func (e *Entry) show(s Status) { e.State, e.Code, e.Detail = s.State.String(), s.Code, s.Detail }

// Moment turns a stored time into UTC, and 0 into the zero time. It keeps to the years that JSON can show.
func Moment(ms int64) time.Time {
	if ms == 0 {
		return time.Time{}
	}
	const endOf9999 = 253402300799999
	return time.UnixMilli(min(max(ms, 0), endOf9999)).UTC()
}

func (r *Record) describe() []byte {
	switch {
	case r.Payload != nil:
		return r.Payload
	case r.Admission != nil:
		return r.Admission.describe()
	case r.Transition != nil:
		return r.Transition.describe()
	case r.Run != nil:
		return must(json.Marshal(r.Run))
	case r.Note != nil:
		return must(json.Marshal(r.Note))
	}
	return []byte("{}")
}

func (a *Admission) describe() []byte {
	shown := struct {
		Effect       string            `json:"effect"`
		Intent       string            `json:"intent"`
		Identity     json.RawMessage   `json:"identity"`
		Values       json.RawMessage   `json:"values"`
		Rivals       []json.RawMessage `json:"rivals,omitempty"`
		CausedBy     uint64            `json:"caused_by"`
		Request      json.RawMessage   `json:"request,omitempty"`
		PolicyDigest string            `json:"policy_digest"`
		QueueDigest  string            `json:"queue_digest"`
	}{
		Effect: a.Effect, Intent: a.Terms.Intent, Identity: a.Terms.AppendIdentity(nil, a.Row),
		Values: value.AppendObject(nil, a.Terms.Columns, a.Row), CausedBy: a.CausedBy,
		PolicyDigest: a.Terms.RetryDigest, QueueDigest: a.Terms.QueueDigest,
	}
	for _, rival := range a.Rivals {
		shown.Rivals = append(shown.Rivals, value.AppendObject(nil, a.Terms.Columns, rival))
	}
	if a.Request != nil {
		shown.Request = a.Request.Input
	}
	return must(json.Marshal(shown))
}

func (t *Transition) describe() []byte {
	shown := struct {
		Effect    string         `json:"effect"`
		Attempt   int            `json:"attempt,omitempty"`
		AttemptID string         `json:"attempt_id,omitempty"`
		Session   int            `json:"session,omitempty"`
		Outcome   effect.Outcome `json:"outcome,omitempty"`
		State     string         `json:"state"`
		Code      string         `json:"code,omitempty"`
		NotBefore time.Time      `json:"not_before,omitzero"`
	}{Effect: t.Effect, Outcome: t.Outcome, State: t.Status.State.String(), Code: t.Status.Code, NotBefore: Moment(t.Status.NotBefore)}
	if t.Attempt > 0 {
		shown.Attempt, shown.AttemptID, shown.Session = t.Attempt, AttemptID(t.Effect, t.Attempt), t.Status.Session
	}
	return must(json.Marshal(shown))
}
