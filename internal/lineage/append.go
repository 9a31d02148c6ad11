package lineage

import (
	"cmp"
	"slices"
	"time"

	"github.com/tarski/tarski/internal/app"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/record"
)

// Appended is what became of one observation.
type Appended struct {
	// Head is where it is in the log: for a duplicate, where it first was.
	Head      uint64 `json:"head"`
	Duplicate bool   `json:"duplicate"`
	// Unmapped is true if no mapper takes its kind. It is stored all the same.
	Unmapped bool `json:"unmapped,omitempty"`
	// Detached is true if the lineage is a fork or an import, so that nothing it causes is sent.
	Detached bool `json:"detached,omitempty"`
}

// Refusal says which observation kept a batch from being stored.
type Refusal struct {
	// Index is its place in the batch, from 0.
	Index int
	Err   *diag.Error
}

func (r *Refusal) Error() string { return r.Err.Error() }
func (r *Refusal) Unwrap() error { return r.Err }

// Batch is observations that are recorded together or not at all.
type Batch struct {
	// Observations have passed Check.
	Observations []Observation
	Actor        string
	// Full names the queues that ask for backpressure. An observation that would add to one is refused.
	Full []string
}

// Append records each observation of a batch, followed by what it causes. If one is refused, with
// a *Refusal, none is recorded.
func (l *Lineage) Append(batch Batch, now time.Time) ([]Appended, error) {
	if len(batch.Observations) == 0 {
		return nil, nil
	}
	unborn := l.head == 0
	l.advance(now)
	l.begin()
	results := make([]Appended, len(batch.Observations))
	for i, o := range batch.Observations {
		var refused *diag.Error
		admitted := len(l.effects)
		if results[i], refused = l.observe(o, batch.Actor); refused == nil {
			fault := l.react()
			refused = cmp.Or(fault, backpressure(l.effects[admitted:], batch.Full))
		}
		if refused != nil {
			l.Guard(refused)
			if l.rollBack(); unborn {
				l.reset()
			}
			return nil, &Refusal{Index: i, Err: refused}
		}
	}
	l.keep()
	return results, nil
}

func backpressure(admitted []*Effect, full []string) *diag.Error {
	for _, e := range admitted {
		if !e.isTimer() && slices.Contains(full, e.terms.Queue.Name) {
			return diag.New(CodeSaturated, "the observation would add to the work queue %q, which is at max_queued", e.terms.Queue.Name).
				WithClass(diag.Busy).WithHint("send it again when the queue has drained")
		}
	}
	return nil
}

func (l *Lineage) observe(o Observation, actor string) (Appended, *diag.Error) {
	if refused := l.checkSecrets(o); refused != nil {
		return Appended{}, refused
	}
	r := l.observation(o, actor)
	if first, refused := l.repeats(r); o.mark == "" && (first.Duplicate || refused != nil) {
		return first, refused
	}
	mapped, err := l.mapRecord(r)
	if err != nil {
		l.stamp(r) // the error may quote the payload
		return Appended{}, diag.From(err)
	}
	if !mapped.Taken && len(o.Payload) > maxUnmappedPayload {
		return Appended{}, diag.New("mapper.payload.too_large", "the payload has %d bytes, and the limit for a kind with no mapper is 1 MiB", len(o.Payload)).
			WithClass(diag.TooLarge)
	}
	return Appended{Head: r.Head, Unmapped: !mapped.Taken}, l.write(r, mapped)
}

func (l *Lineage) observation(o Observation, actor string) *record.Record {
	r := l.record(o.Kind)
	r.ID, r.Source, r.Actor, r.Payload, r.Mark = o.ID, o.Source, actor, o.Payload, o.mark
	r.Fields, r.Form = o.Fields, o.Form
	return r
}

// Control records an operator's change to a work queue, in the system lineage.
func (l *Lineage) Control(payload []byte, by Operator, now time.Time) {
	l.advance(now)
	r := by.sign(l.record(record.KindControl))
	r.Payload = payload
	l.commit(r, app.Mapped{})
}
