package node

import (
	"encoding/json"
	"log/slog"
	"sync"
	"time"

	"github.com/tarski/tarski/internal/classify"
	"github.com/tarski/tarski/internal/record"
)

// logDev writes what the turn derived for log.dev, once the records behind it are on disk.
func (t *turn) logDev() {
	for _, l := range t.logs {
		attrs := make([]slog.Attr, len(l.Row))
		for i, v := range l.Masked.Mask(l.Row) {
			attrs[i] = slog.Any(l.Intent.Columns[i], v)
		}
		t.node.log.Info(l.Intent.Name, "lineage", t.name, slog.GroupAttrs("row", attrs...))
	}
}

// announce logs what a turn has put on disk that an operator did, or should know of.
func (t *turn) announce() {
	executing := t.node.executing.Load() // else this is a command, which tells its user itself
	for _, r := range t.records {
		if action := actions[r.Kind]; action != "" && r.Actor != "" && executing {
			t.announceAction(action, r)
		}
		if r.Admission != nil && executing {
			t.announceStatus(r, &r.Admission.Status)
		} else if r.Transition != nil && (r.Transition.Outcome != "" || r.Kind == record.KindStopped || r.Kind == record.KindBlocked || r.Kind == record.KindDoubted) {
			t.announceStatus(r, &r.Transition.Status)
		}
	}
	if t.hold != "" && executing {
		t.node.log.Warn("a hold needs an operator", "lineage", t.name, "hold", t.hold, "code", t.holdCode)
	}
}

// announceStatus logs an effect that went wrong, so that a missing credential or a provider that is
// down is seen at once. An outage would flood the log, so each code is told of only now and then.
// A parked attempt needs a decision of its own, and always gets a line.
func (t *turn) announceStatus(r *record.Record, s *record.Status) {
	parked, polling := s.State == record.Parked, s.Handle != "" && s.State == record.Queued
	if polling || s.Code == "" || !parked && !t.node.announced.due(s.State.String()+" "+s.Code) {
		return
	}
	message, detail := "an effect did not go through", s.Detail
	if parked {
		message = "an attempt is parked, and needs an operator"
	}
	if r.Class != classify.Public {
		detail = s.MaskedDetail()
	}
	t.node.log.Warn(message, append(t.subject(r, s), "state", s.State.String(), "code", s.Code, "detail", detail)...)
}

func (t *turn) subject(r *record.Record, s *record.Status) []any {
	attrs := []any{"lineage", t.name, "effect", r.Effect()}
	if s.Attempts > 0 {
		attrs = append(attrs, "attempt", record.AttemptID(r.Effect(), s.Attempts))
	}
	return attrs
}

// actions names what an operator did, by the kind of its record.
var actions = map[string]string{
	record.KindCancelled: "cancel", record.KindUnblocked: "unblock", record.KindRetried: "retry", record.KindResolved: "resolve",
	record.KindWaived: "waive", record.KindControl: "control_queue", record.KindRunCancelled: "cancel_run",
}

func (t *turn) announceAction(action string, r *record.Record) {
	attrs := []any{"action", action, "actor", r.Actor}
	switch {
	case r.Transition != nil:
		attrs = append(append(attrs, t.subject(r, &r.Transition.Status)...), "state", r.Transition.Status.State.String())
	case r.Kind == record.KindWaived:
		attrs = append(attrs, "lineage", t.name, "hold", r.Note.Hold)
	case r.Kind == record.KindControl:
		var c control
		_ = json.Unmarshal(r.Payload, &c) // it has just been made from one
		attrs = append(attrs, "queue", c.Queue, "paused", c.Paused, "concurrency", c.Concurrency, "rate", c.Rate)
	default:
		attrs = append(attrs, "lineage", t.name)
	}
	if r.Reason != "" && r.Class == classify.Public {
		attrs = append(attrs, "reason", r.Reason)
	}
	t.node.log.Info("an operator acted", attrs...)
}

// announced is what has been logged in the present interval.
type announced struct {
	mu    sync.Mutex
	since time.Time
	told  map[string]bool
}

func (a *announced) due(what string) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if time.Since(a.since) > time.Minute {
		a.since, a.told = time.Now(), map[string]bool{}
	}
	due := !a.told[what]
	a.told[what] = true
	return due
}
