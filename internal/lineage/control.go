package lineage

import (
	"github.com/tarski/tarski/internal/record"
	"github.com/tarski/tarski/internal/value"
)

// RuleSource marks the records of control.* facts.
const RuleSource = "rules"

// steer has the control.* relations consulted about an effect.
func (l *Lineage) steer(e *Effect) {
	family := &l.program.Builtins
	if state := e.status.State; (family.Cancel.Derived || family.Resolve.Derived) && !state.Terminal() && state != record.InFlight {
		l.steered.add(e)
	}
}

// nextControl returns the record of the first control.* fact that can act, or nil.
func (l *Lineage) nextControl() *record.Record {
	for l.steered.Len() > 0 && !l.rulesHeld() {
		if r := l.control(l.steered.take()); r != nil {
			r.Source = RuleSource
			return r
		}
	}
	return nil
}

func (l *Lineage) control(e *Effect) *record.Record {
	s, family, id := e.status, &l.program.Builtins, value.Text(e.id)
	if s.State.Terminal() || s.State == record.InFlight || l.effect(e.id) != e {
		return nil
	}
	if s.Unsettled > 0 || s.State == record.Parked {
		yes := l.db.Contains(family.Resolve, value.Row{id, value.Text(string(Succeeded))})
		no := l.db.Contains(family.Resolve, value.Row{id, value.Text(string(Failed))})
		switch {
		case yes && no && !s.Conflict:
			return l.conflict(e, "control.resolve is derived with both outcomes")
		case yes && !no && e.asked == nil: // a call needs a result, which only an operator can give
			return l.resolution(e, Succeeded)
		case no && !yes && (s.Lost == 0 || s.Unsettled == 0): // a restore may have lost the evidence that it succeeded
			return l.resolution(e, Failed)
		}
	}
	if l.db.Contains(family.Cancel, value.Row{id}) && cancellable(s) {
		return l.transition(record.KindCancelled, e, cancelled(s))
	}
	return nil
}
