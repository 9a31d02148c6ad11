package lineage

import (
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"github.com/tarski/tarski/internal/app"
	"github.com/tarski/tarski/internal/queue"
	"github.com/tarski/tarski/internal/record"
	"github.com/tarski/tarski/internal/value"
)

// Work is what a queue must know of one effect.
type Work struct {
	queue.Item
	// Gone is true if the effect has no place in a queue. Only Item.Effect is set then.
	Gone bool
	// Ordered is true if it is gone because it has ended, and its queue is FIFO.
	Ordered bool
	// Gate is set if the effect is blocked until a tool's gate changes.
	Gate *GateWait
}

// GateWait is a gate that effects wait on. The wait ends when it is open with another stamp.
type GateWait struct {
	Tool, Resource, Tenant, Stamp string
}

// Changed appends the work of each effect that may have changed since it was last called.
func (l *Lineage) Changed(work []Work) []Work {
	for _, e := range l.touched {
		if e.touched = false; l.effect(e.id) == e && !l.detached {
			work = append(work, l.work(e))
		}
	}
	clear(l.touched)
	l.touched = l.touched[:0]
	return work
}

// Work returns the work of one effect, which is Gone if the lineage has no such effect.
func (l *Lineage) Work(id string) Work {
	if e := l.effect(id); e != nil {
		return l.work(e)
	}
	return Gone(id)
}

// Gone returns the work of an effect that has no place in a queue.
func Gone(id string) Work { return Work{Item: queue.Item{Effect: id}, Gone: true} }

func (l *Lineage) work(e *Effect) Work {
	s, policy := &e.status, e.terms.Queue
	if s.State.Terminal() || s.Pending || e.isTimer() || l.detached {
		w := Gone(e.id)
		w.Ordered = s.State.Terminal() && policy != nil && policy.FIFO
		return w
	}
	w := Work{Item: queue.Item{
		Effect: e.id, Lineage: l.name, Tenant: l.tenant, Policy: policy, Order: e.order, Metered: !e.request.Local,
		NotBefore: record.Moment(s.NotBefore), Since: record.Moment(e.since),
		Saturated: s.State == record.Blocked && s.Code == CodeSaturated, Tried: s.Attempts > 0 || s.Placed,
	}}
	if !w.Saturated {
		w.Stalled = l.stall(e)
	}
	if len(policy.PartitionBy) > 0 && e.partition == "" {
		partition := make(value.Row, len(policy.PartitionBy))
		for i, column := range policy.PartitionBy {
			partition[i] = e.column(column)
		}
		e.partition = partition.Fact("")
	}
	w.Partition = e.partition
	if policy.PriorityBy != "" {
		w.Priority = e.column(policy.PriorityBy).Int()
	}
	if s.Gated {
		w.Gate = &GateWait{Tool: e.request.Tool, Resource: e.request.Resource, Tenant: l.tenant, Stamp: s.Stamp}
	}
	return w
}

// column returns a value that a queue partitions or orders by. A call has members of its input for columns.
func (e *Effect) column(name string) value.Value {
	if e.asked == nil {
		return e.row[slices.Index(e.terms.Columns, name)]
	}
	input := e.request.Columns
	if input == nil {
		input = e.request.Input
	}
	member := gjson.GetBytes(input, gjson.Escape(name))
	if member.Type == gjson.Number {
		return value.Int(member.Int())
	}
	return value.Text(member.String())
}

// stall says what in the lineage keeps an open effect from starting, or "". If that is a hold,
// the effect is touched when it ends.
func (l *Lineage) stall(e *Effect) string {
	switch {
	case e.status.State != record.Queued:
		return e.status.State.String()
	case e.identity.firstOpen() != e:
		return "earlier_generation"
	}
	held := l.holdOn(e.identity.binding, e.row)
	if e.terms.Asker == record.Workflow && l.run.Stall != nil {
		held = l.current[l.holdID("workflow")]
	}
	if held != nil {
		put(&held.effects, e.id, e)
		return "held"
	}
	return ""
}

// Saturate blocks a queued effect because its queue is full.
func (l *Lineage) Saturate(id string, now time.Time) {
	l.shift(id, record.KindBlocked, now, func(s record.Status) (record.Status, bool) {
		return blocked(s, CodeSaturated, "its queue is at max_queued; it goes on by itself when there is room"), s.State == record.Queued
	})
}

// Place unblocks an effect for which its queue now has room.
func (l *Lineage) Place(id string, now time.Time) {
	l.shift(id, record.KindUnblocked, now, func(s record.Status) (record.Status, bool) {
		return unblocked(s), s.State == record.Blocked && s.Code == CodeSaturated
	})
}

// Ungate unblocks an effect if it still waits on a gate that has opened or changed.
func (l *Lineage) Ungate(id string, wait GateWait, now time.Time) {
	l.shift(id, record.KindUnblocked, now, func(s record.Status) (record.Status, bool) {
		return unblocked(s), s.Gated && s.Stamp == wait.Stamp
	})
}

// Deny stops an effect that would take its tenant over a quota. One that could not have been sent is blocked instead.
func (l *Lineage) Deny(id string, gates Gates, now time.Time) {
	if e := l.ready(id, now); e != nil && l.passes(e, gates) {
		denied := stopped(e.status, CodeOverQuota, "the tenant's http_egress quota was used up")
		l.commit(l.transition(record.KindStopped, e, denied), app.Mapped{})
	}
}

// shift gives an effect the status that change returns, if change says that it applies.
func (l *Lineage) shift(id, kind string, now time.Time, change func(record.Status) (record.Status, bool)) {
	e := l.effect(id)
	if e == nil {
		return
	}
	l.advance(now)
	if s, applies := change(e.status); applies {
		l.commit(l.transition(kind, e, s), app.Mapped{})
	}
}

func unblocked(s record.Status) record.Status {
	s.Placed = s.Placed || s.Code == CodeSaturated
	return queued(s)
}
