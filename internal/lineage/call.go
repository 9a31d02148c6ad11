package lineage

import (
	"sync"
	"time"

	"github.com/tarski/tarski/internal/app"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/record"
	"github.com/tarski/tarski/internal/value"
)

// A call is an effect that a caller asked for by name, where an intent's is derived. From its
// admission on it has the same lifecycle.

// Target is a tool made ready for lineages to call.
type Target struct {
	*effect.Callable
	// Terms are kept for good once shared, so a name that is only asked about must make none.
	call, step func() record.Shared
}

// Target returns the target for a tool.
func (p *Program) Target(c *effect.Callable) *Target {
	call := record.Terms{
		App: p.ID, Intent: callPrefix + c.Name, Columns: []string{"key"}, Keys: []int{0},
		ReceiptKind: "effect.result", Retry: c.Retry, Queue: c.Queue, Asker: record.Caller,
	}
	step := call
	step.Columns, step.Keys, step.Asker = []string{"step", "position"}, []int{0, 1}, record.Workflow
	return &Target{Callable: c, call: shareOnce(call), step: shareOnce(step)}
}

func shareOnce(t record.Terms) func() record.Shared {
	return sync.OnceValue(func() record.Shared { return record.Share(t) })
}

// callPrefix, with its tool's name, stands where a call has no intent.
const callPrefix = "tool."

// asked is what an effect keeps for whoever asked for it.
type asked struct {
	input [16]byte
	actor string
	// receipt is the last one, and settled the head at which the effect became terminal.
	receipt []byte
	settled uint64
}

// note keeps what a transition brings for the asker.
func (a asked) note(r *record.Record) *asked {
	switch {
	case a.settled != 0: // a late answer changes nothing that has been given out
		return &a
	case r.Transition.Receipt != nil:
		a.receipt = r.Transition.Receipt
	case r.IsReceipt():
		a.receipt = r.Payload
	}
	if r.Transition.Status.State.Terminal() {
		a.settled = r.Head
	}
	return &a
}

// Call admits a call and returns its effect's id. A key names one call to one tool: with the same
// input it gives the same effect again, and with another it is an error.
func (l *Lineage) Call(t *Target, key string, input []byte, actor string, now time.Time) (string, error) {
	if e := l.Called(t, key); e != nil {
		if !e.HasInput(input) {
			return "", diag.New("tool.key.conflict", "the idempotency key was used at head %d for another input", e.head).
				WithClass(diag.Conflict).WithHint("that call stands, and may have had its effect: send its input again for its result. Another key would make a second effect, so use one only if that is meant")
		}
		return e.id, nil
	}
	e, err := l.ask(t, t.call(), value.Row{value.Text(key)}, input, actor, now)
	if err != nil {
		return "", err
	}
	return e.id, nil
}

// Called returns the call that a key names, or nil.
func (l *Lineage) Called(t *Target, key string) *Effect {
	return l.effect(l.effectID(t.call().Intent, value.Row{value.Text(key)}, 0))
}

// ask admits a call, or writes nothing if its tool does not take the input.
func (l *Lineage) ask(t *Target, terms record.Shared, row value.Row, input []byte, actor string, now time.Time) (*Effect, error) {
	id := l.effectID(terms.Intent, row, 0)
	request, err := t.Freeze(effect.Input{Effect: id, Lineage: l.name, Tenant: l.tenant, Actor: actor, JSON: input, Time: now.UnixMilli()})
	if err != nil {
		return nil, err
	}
	l.advance(now)
	l.Classify(t.Signature.Class())
	r, digest := l.record(record.KindAdmitted), fingerprint("", input)
	r.Actor, r.Admission = actor, &record.Admission{
		Effect: id, Terms: terms, Row: row, Request: &request, CausedBy: l.head, Order: l.nextOrder(), Input: digest[:],
	}
	l.doubt(r.Admission, nil)
	l.commit(r, app.Mapped{})
	return l.effect(id), nil
}

// HasInput reports whether a call was made with this input, however its JSON was spelt.
func (e *Effect) HasInput(input []byte) bool { return e.asked.input == fingerprint("", input) }

// ID returns the effect's id.
func (e *Effect) ID() string { return e.id }

// Answer is where a call stands.
type Answer struct {
	// Head and Time are those of the record that settled it. Head is 0 while it is open.
	Head uint64
	Time int64
	// Receipt is set if it succeeded, and Failure if it failed.
	Receipt []byte
	Failure *effect.Failure
	// Stuck is true if it is open and will stay so until an operator acts.
	Stuck bool
	// Pending is true if it has started something that answers later.
	Pending bool
}

// Answer returns where a call stands.
func (e *Effect) Answer() Answer {
	s := &e.status
	a := Answer{Head: e.asked.settled, Time: e.since, Stuck: stuck(s), Pending: s.Pending}
	switch s.State {
	case record.Succeeded:
		a.Receipt = e.asked.receipt
	case record.Failed:
		a.Failure = effect.FailureOf(s.Code, s.Detail, e.asked.receipt)
	}
	return a
}

func stuck(s *record.Status) bool {
	return s.State == record.Parked || s.State == record.Blocked && s.Code != CodeSaturated
}

// Answer returns where the call with that id stands, and false if the lineage has none.
func (l *Lineage) Answer(id string) (Answer, bool) {
	e := l.effect(id)
	if e == nil || e.asked == nil {
		return Answer{}, false
	}
	a := e.Answer()
	a.Stuck = a.Stuck || e.status.State == record.Queued && l.stall(e) != ""
	return a, true
}

// IsOpen reports whether the lineage has such an effect, and it is not terminal.
func (l *Lineage) IsOpen(id string) bool {
	e := l.effect(id)
	return e != nil && !e.status.State.Terminal()
}

// Deliver ends an effect's attempt with a result that came by another way than the attempt
// itself. It does nothing unless one is in flight: the next attempt will find the result.
func (l *Lineage) Deliver(id string, result effect.Result, now time.Time) {
	if e := l.effect(id); e != nil && e.status.State == record.InFlight {
		l.Finish(id, e.status.Attempts, result, now)
	}
}

// Withdraw cancels an effect for the workflow that asked for it, if it can be cancelled.
func (l *Lineage) Withdraw(e *Effect, now time.Time) {
	l.shift(e.id, record.KindCancelled, now, func(s record.Status) (record.Status, bool) { return cancelled(s), cancellable(s) })
}
