package lineage

import (
	"time"

	"github.com/tarski/tarski/internal/app"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/record"
)

// Delivery is an observation from its kind's owner, which cannot be asked to send a better one.
type Delivery struct {
	Observation
	Actor string
	// Mark, unless empty, names it. One with the mark of an earlier one is a duplicate, whatever it
	// holds. Marks are apart from the ids of appends, so no append can use one up.
	Mark string
	// Flaw, if set, is why it must be stored without rows.
	Flaw *diag.Error
	// Approval, if set, has AppendOnce refuse it unless that row is as it was seen.
	Approval *app.Approval
}

// Received is what became of a delivery.
type Received struct {
	Appended
	// Quarantined is the code of the error for which it has no rows, or "".
	Quarantined string `json:"quarantined,omitempty"`
}

// arrival is the last record that had a mark.
type arrival struct {
	head        uint64
	quarantined string
}

func (l *Lineage) mark(r *record.Record) { l.marked.enter(r.Mark, r.Head, []byte(r.Unmapped)) }

func (l *Lineage) arrival(mark string) (_ arrival, repeated bool) {
	head, quarantined := l.marked.find(mark)
	return arrival{head, string(quarantined)}, head != 0
}

// Receive records a delivery. One that Append would refuse is quarantined: stored without rows.
// A repeat of that one is tried again, so that a sender can resend it to a mended app. Receive
// fails, and records nothing, only if the delivery holds a secret or would add to a full queue.
func (l *Lineage) Receive(d Delivery, full []string, now time.Time) (Received, error) {
	if refused := l.checkSecrets(d.Observation); refused != nil {
		return Received{}, refused
	}
	earlier, repeated := l.arrival(d.Mark)
	if repeated && earlier.quarantined == "" {
		return earlier.repeat(), nil
	}
	d.mark = d.Mark
	if d.Flaw == nil {
		results, err := l.Append(Batch{Observations: []Observation{d.Observation}, Actor: d.Actor, Full: full}, now)
		if err == nil {
			return Received{Appended: results[0]}, nil
		}
		if d.Flaw = diag.From(err); d.Flaw.Code == CodeSaturated {
			return Received{}, d.Flaw
		}
	}
	if repeated {
		return earlier.repeat(), nil
	}
	l.advance(now)
	r := l.observation(d.Observation, d.Actor)
	r.Unmapped, r.Note = d.Flaw.Code, &record.Note{Detail: placed(d.Flaw)}
	l.commit(r, app.Mapped{})
	return Received{Appended{Head: r.Head}, r.Unmapped}, nil
}

// AppendOnce is Receive for a sender that can be refused, so nothing is quarantined.
func (l *Lineage) AppendOnce(d Delivery, full []string, now time.Time) (Appended, error) {
	if a, repeated := l.arrival(d.Mark); repeated {
		return a.repeat().Appended, nil
	}
	if d.Approval != nil {
		if err := l.judge(*d.Approval); err != nil {
			return Appended{}, err
		}
		d.Fields = d.Fields.With(l.maskedMembers(d.Approval.Relation).Under("row"))
	}
	d.mark = d.Mark
	results, err := l.Append(Batch{Observations: []Observation{d.Observation}, Actor: d.Actor, Full: full}, now)
	if err != nil {
		return Appended{}, err
	}
	return results[0], nil
}

func (a arrival) repeat() Received {
	return Received{Appended{Head: a.head, Duplicate: true}, a.quarantined}
}

// Witness receives observations whose owner cannot wait for a queue. Each is marked by its id.
func (l *Lineage) Witness(observations []Observation, actor string, now time.Time) {
	for _, o := range observations {
		_, _ = l.Receive(Delivery{Observation: o, Actor: actor, Mark: o.ID}, nil, now) // no queue is full
	}
}
