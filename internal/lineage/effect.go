package lineage

import (
	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/record"
	"github.com/tarski/tarski/internal/value"
)

// Effect is an admission and what has become of it.
type Effect struct {
	id       string
	identity *identity
	terms    record.Shared
	row      value.Row
	// request is dropped on success, after which nothing can send it; the log still has it.
	request *effect.Request
	status  record.Status
	// partition is worked out when a queue first asks.
	partition string
	// asked is nil for an intent's effect.
	asked *asked

	head, causedBy    uint64
	depth, generation int
	trail             trail
	// time is that of the admission, and since that of the last change of state.
	time, since, order int64
	// due is when a timer fires.
	due     int64
	touched bool
	// repeats is true if a second attempt was ever safe.
	repeats bool
}

func (e *Effect) isTimer() bool { return e.terms.Queue == nil }

// attempting reports whether an attempt is in flight that some process is, or was, running.
func (e *Effect) attempting() bool { return e.status.State == record.InFlight && !e.status.Pending }

func (e *Effect) attemptID() string { return record.AttemptID(e.id, e.status.Attempts) }

// effect returns the effect with that id, or nil.
func (l *Lineage) effect(id string) *Effect {
	if known := l.identities[id]; known != nil && len(known.generations) > 0 {
		return known.generations[0]
	}
	return l.sequels[id]
}

// admit makes the effect of an admission record.
func (l *Lineage) admit(r *record.Record) *Effect {
	a := r.Admission
	e := &Effect{
		id: a.Effect, terms: a.Terms, row: a.Row, request: a.Request, status: a.Status,
		head: r.Head, causedBy: a.CausedBy, depth: a.Depth, generation: a.Generation,
		time: r.Time, since: r.Time, order: a.Order, trail: trail{last: r.Head},
	}
	if a.Request != nil {
		e.due, e.repeats = a.Request.Due, a.Request.Safety.Repeatable
	}
	if a.Terms.Asker != record.Rules {
		e.asked = &asked{input: [16]byte(a.Input), actor: r.Actor}
	}
	if a.Terms.Asker == record.Workflow {
		l.foldStep(e)
	}
	l.identify(e)
	id := e.identity.id
	l.addGeneration(e, a.Rivals)
	l.effects, l.order = append(l.effects, e), a.Order
	if l.undo.on {
		l.undo.add(func() { l.effects = l.effects[:len(l.effects)-1] })
	}
	if l.runaway == id {
		l.runaway = ""
	}
	if l.backfill[id] {
		unset(l, &l.backfill, id)
		unset(l, &l.backfillRows, id)
	}
	l.count(e, +1)
	l.exchange(r, nil, l.effectFacts(e))
	l.touch(e)
	return e
}

// identify gives an effect its identity, and has it found by its id.
func (l *Lineage) identify(e *Effect) {
	id := e.id
	if e.generation > 0 {
		id = l.effectID(e.terms.Intent, e.row.Pick(e.terms.Keys), 0)
		set(l, &l.sequels, e.id, e)
	}
	e.identity = l.identity(id, l.program.bindings[l.program.Program.Relation(e.terms.Intent)])
}

// move gives an effect the status in a transition record.
func (l *Lineage) move(e *Effect, r *record.Record) {
	if l.undo.on {
		status, since, request, asked, trail := e.status, e.since, e.request, e.asked, e.trail
		l.undo.add(func() {
			e.status, e.since, e.request, e.asked, e.trail = status, since, request, asked, trail
			e.identity.settled = 0
			l.touch(e)
		})
	}
	before := l.effectFacts(e)
	l.count(e, -1)
	if r.Transition.Status.State != e.status.State {
		e.since = r.Time
	}
	e.status, e.trail = r.Transition.Status, e.trail.to(r.Head)
	if e.asked != nil {
		e.asked = e.asked.note(r)
	}
	l.count(e, +1)
	l.exchange(r, before, l.effectFacts(e))
	if e.status.State == record.Succeeded {
		e.request, e.partition = nil, ""
	}
	l.touch(e)
	if first := e.identity.firstOpen(); first != nil && e.status.State.Terminal() {
		l.touch(first)
	}
}

func (l *Lineage) count(e *Effect, by int) {
	state := e.status.State
	if state.Terminal() {
		return
	}
	l.open += by
	if !e.isTimer() && !e.status.Pending {
		l.active += by
	}
	if state == record.Blocked || state == record.Parked {
		l.troubled += by
	}
	if state == record.Parked {
		l.parked += by
	}
}

// touch has everything that waits on an effect look at it again.
func (l *Lineage) touch(e *Effect) {
	l.steer(e)
	switch {
	case e.isTimer():
		if e.status.State == record.Queued {
			l.timers.add(e)
		}
	case !e.touched:
		e.touched, l.touched = true, append(l.touched, e)
	}
}

// transition returns the record that gives an effect a new status.
func (l *Lineage) transition(kind string, e *Effect, status record.Status) *record.Record {
	r := l.record(kind)
	r.Transition = &record.Transition{Effect: e.id, Status: status}
	return r
}
