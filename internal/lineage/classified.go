package lineage

import (
	"encoding/json"
	"errors"

	"github.com/tarski/tarski/internal/app"
	"github.com/tarski/tarski/internal/classify"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/record"
	"github.com/tarski/tarski/internal/rules/check"
)

// Nobody can say which later request, answer or error repeats a value. So from its first classified
// value on, a lineage stamps every record with its class, which is all that storage and views go by.
// Only columns, whose flow the rules spell out, are told apart.

// Class returns the strictest class of any value that the lineage has held.
func (l *Lineage) Class() classify.Class { return l.class }

// Classify says that the next record holds a value of a class.
func (l *Lineage) Classify(c classify.Class) { l.class = max(l.class, c) }

// stamp gives a record, new or stored, its classification, and takes note of it.
func (l *Lineage) stamp(r *record.Record) {
	subject := r.Kind
	switch {
	case r.Payload != nil:
		var intent string
		if r.IsReceipt() {
			intent = l.effect(r.Transition.Effect).terms.Intent
		}
		r.Fields = r.Fields.With(l.program.Classified(r.Kind, intent))
	case r.Admission != nil && l.class != classify.Public && r.Admission.Terms.Asker == record.Rules:
		subject = r.Admission.Terms.Intent
		r.Fields = r.Fields.With(l.maskedMembers(subject))
	}
	if r.Transition != nil && r.Transition.Receipt != nil {
		terms := l.effect(r.Transition.Effect).terms
		l.Classify(l.program.Classified(terms.ReceiptKind, terms.Intent).Class())
	}
	if known := l.inflow[subject]; r.Fields != nil {
		if all := known.With(r.Fields); len(all) > len(known) {
			set(l, &l.inflow, subject, all)
			l.taint = nil
		}
	}
	l.Classify(max(r.Class, r.Fields.Class()))
	r.Class, l.stamped = l.class, l.class
}

// maskedMembers returns the masked columns of a relation, as the members of an object.
func (l *Lineage) maskedMembers(name string) (fields classify.Fields) {
	if relation := l.program.Program.Relation(name); relation != nil {
		for i, tainted := range l.Taint()[relation] {
			if tainted {
				fields = append(fields, classify.Field{Path: []string{relation.Columns[i].Name}, Class: l.class})
			}
		}
	}
	return fields
}

// checkSecrets refuses an observation that has a value where only a reference may be.
func (l *Lineage) checkSecrets(o Observation) *diag.Error {
	if err := o.Fields.With(l.program.Classified(o.Kind, "")).CheckSecrets(o.Payload); err != nil {
		return diag.From(err)
	}
	return nil
}

// Taint returns the columns that are masked.
func (l *Lineage) Taint() app.Taint {
	if l.class == classify.Public {
		return nil
	}
	if l.taint == nil {
		l.taint = l.program.Taint(l.inflow)
	}
	return l.taint
}

// Masked returns the masked columns of one relation.
func (l *Lineage) Masked(r *check.Relation) classify.Columns { return l.Taint()[r] }

// Guard marks a command's error as one that may quote a classified value, if it is about values.
func (l *Lineage) Guard(err error) {
	if l.class != classify.Public {
		Guard(err)
	}
}

// Guard is Lineage.Guard for an error about values that are known to be classified.
func Guard(err error) {
	if e, ok := errors.AsType[*diag.Error](err); ok && (e.Class == diag.Invalid || e.Class == diag.Conflict) && !QuotesNothing(e.Code) {
		e.Classified = true
	}
}

// QuotesNothing reports whether the runtime's own messages with a code hold only the app's names and heads.
func QuotesNothing(code string) bool {
	switch code {
	case classify.CodeLiteral, "approval.stale", "approval.masked", "approval.head.invalid", "cursor.invalid", "mapper.field.missing", "tool.key.conflict":
		return true
	}
	return false
}

// maskRow masks an object of an intent's columns. Those of a call name it, and hold none of its input.
func (l *Lineage) maskRow(intent string, object json.RawMessage) json.RawMessage {
	return l.inflow[intent].With(l.maskedMembers(intent)).Mask(object)
}

func (l *Lineage) maskEffect(v EffectView, s record.Status) EffectView {
	if l.class == classify.Public {
		return v
	}
	v.Real = new(v)
	v.Identity, v.Values, v.Request = l.maskRow(v.Intent, v.Identity), l.maskRow(v.Intent, v.Values), classify.JSON(v.Request)
	v.Detail = s.MaskedDetail()
	return v
}

// Reveal implements classify.Revealer.
func (v *EffectView) Reveal() {
	if r := v.Real; r != nil {
		v.Identity, v.Values, v.Request, v.Detail, v.Real = r.Identity, r.Values, r.Request, r.Detail, nil
	}
}

// ShowRequest gives the view a request that only the log still has.
func (v *EffectView) ShowRequest(request json.RawMessage) {
	if v.Request = request; v.Real != nil {
		v.Request, v.Real.Request = classify.JSON(request), request
	}
}

func (l *Lineage) maskHold(v HoldView) HoldView {
	if l.class == classify.Public {
		return v
	}
	v.Real = new(v)
	v.Detail, v.Releases = classify.Text(v.Detail), append([]Held{}, v.Releases...)
	for i, held := range v.Releases {
		v.Releases[i].Values = l.maskRow(held.Intent, held.Values)
	}
	return v
}

// Reveal implements classify.Revealer.
func (v *HoldView) Reveal() {
	if v.Real != nil {
		*v = *v.Real
	}
}

func (l *Lineage) maskRun(v RunView) RunView {
	if l.class == classify.Public {
		return v
	}
	v.Real = new(v)
	v.Input, v.Output, v.Error = classify.JSON(v.Input), classify.JSON(v.Output), v.Error.Masked(classify.Whole(l.class))
	return v
}

// Reveal implements classify.Revealer.
func (v *RunView) Reveal() {
	if v.Real != nil {
		*v = *v.Real
	}
}
