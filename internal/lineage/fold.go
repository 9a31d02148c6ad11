package lineage

import (
	"fmt"

	"github.com/tarski/tarski/internal/app"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/record"
	"github.com/tarski/tarski/internal/value"
)

// fold applies a stored record.
func (l *Lineage) fold(r *record.Record) error {
	if r.Origin != "" {
		l.name, l.tenant, l.detached = r.Origin, Tenant(r.Origin), true
	}
	if err := l.follows(r); err != nil {
		return err
	}
	var mapped app.Mapped
	if r.Unmapped == "" {
		var err error
		if mapped, err = l.mapRecord(r); err != nil {
			l.holdHistory(r, diag.From(err))
		}
	}
	l.apply(r, mapped)
	return nil
}

// follows fails unless a stored record can come next.
func (l *Lineage) follows(r *record.Record) error {
	var problem string
	switch e := l.effect(r.Effect()); {
	case (l.run == nil) != (r.Kind == record.KindRunStarted) && (r.Run != nil || r.Admission != nil && r.Admission.Terms.Asker == record.Workflow):
		problem = "does not fit the lineage's run"
	case r.Admission != nil && e == nil:
		return l.program.Accepts(r.Admission)
	case r.Admission != nil:
		problem = "is admitted twice"
	case r.Transition == nil:
		return nil
	case e == nil:
		problem = "was never admitted"
	case e.request == nil && !r.Transition.Status.State.Terminal():
		problem = "goes on after its end"
	default:
		return nil
	}
	return diag.New("store.corrupt", "lineage %q, head %d: effect %.100q %s", l.stored, r.Head, r.Effect(), problem).WithClass(diag.Failed)
}

// mapRecord returns the rows of an observation, and none for any other record.
func (l *Lineage) mapRecord(r *record.Record) (app.Mapped, error) {
	// What a call is answered with goes to its asker, and not to the rules.
	if r.Payload == nil || r.Transition != nil && l.effect(r.Transition.Effect).asked != nil {
		return app.Mapped{}, nil
	}
	o := app.Observation{
		Kind: r.Kind, Payload: r.Payload, Form: r.Form, Head: r.Head, Time: r.Time,
		ID: r.ID, Source: r.Source, Actor: r.Actor, Lineage: l.name, Tenant: l.tenant,
	}
	if r.IsReceipt() {
		o.Intent = l.effect(r.Transition.Effect).terms.Intent
	}
	mapped, err := l.program.Map(o)
	if err != nil || r.Transition == nil || r.Transition.Receipt == nil {
		return mapped, err
	}
	terms := l.effect(r.Transition.Effect).terms
	o.Kind, o.Payload, o.Intent = terms.ReceiptKind, r.Transition.Receipt, terms.Intent
	supplied, err := l.program.Map(o)
	if err != nil {
		return app.Mapped{}, err
	}
	mapped.Facts, mapped.Replaces = append(mapped.Facts, supplied.Facts...), append(mapped.Replaces, supplied.Replaces...)
	return mapped, nil
}

// apply changes the state as a record says. It only stages facts: settle runs the rules.
func (l *Lineage) apply(r *record.Record, mapped app.Mapped) {
	l.stamp(r)
	l.head, l.time, l.latest = r.Head, r.Time, max(l.latest, r.Time)
	l.db.SetTime(l.latest)
	l.db.SetOrigin(r.Head)
	l.store(r, mapped)
	if r.Mark != "" {
		l.mark(r)
	} else if r.ID != "" {
		l.remember(r)
	}
	l.cause = nil
	switch {
	case r.Admission != nil:
		l.cause = l.admit(r)
	case r.Transition != nil:
		l.cause = l.effect(r.Transition.Effect)
		l.move(l.cause, r)
	case r.Run != nil:
		l.foldRun(r)
	case r.Note != nil:
		l.note(r)
	}
	if l.restoration.id != "" {
		l.followRestore(r)
	}
	// Neither an observation that an intent made through a tool, nor a timer that was due when it
	// was set, comes from outside, so they do not end a chain.
	if maker := l.effect(r.Mark); maker != nil && maker.asked == nil {
		l.cause = maker
	} else if l.cause == nil && r.Kind != record.KindLapsed && r.Kind != record.KindBackfill || r.Actor != "" || r.IsReceipt() && l.cause.due > l.cause.time {
		l.outside = r.Head
	}
	// A success that cannot be mapped is reported through its effect instead.
	if r.Unmapped != "" && (r.Transition == nil || r.Transition.Outcome != effect.Done) {
		l.quarantine(r)
	}
}

func (l *Lineage) note(r *record.Record) {
	switch r.Kind {
	case record.KindActivated:
		l.activate(r)
	case record.KindBackfill:
		for _, id := range r.Note.Effects {
			set(l, &l.backfill, id, true)
		}
	case record.KindRunaway:
		for _, id := range r.Note.Effects {
			l.runaway = id
		}
	case record.KindWaived:
		l.waive(r.Note)
	case record.KindLapsed:
		l.lapse(r.Note.Hold)
	case record.KindRestored:
		l.foldRestore(r)
	case record.KindRestoreEnded:
		l.restoration.pending = false
	}
}

func (l *Lineage) quarantine(r *record.Record) {
	row := value.Row{value.Int(int64(r.Head)), value.Text(r.Kind), value.Text(r.Unmapped)}
	l.insert(r, fact{l.program.Builtins.Quarantined, row})
	detail := fmt.Sprintf("head %d (%s) was stored without rows: %s", r.Head, r.Kind, r.Unmapped)
	if r.Note != nil {
		detail += ": " + r.Note.Detail
	}
	l.raise(&hold{id: l.holdID("quarantine", row[0]), code: CodeQuarantined, detail: detail, scope: holdsNothing})
}
