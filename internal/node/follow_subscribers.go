package node

import (
	"bytes"
	"slices"
	"sync"

	"github.com/tarski/tarski/internal/app/access"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/record"
	"github.com/tarski/tarski/internal/rules/check"
	"github.com/tarski/tarski/internal/value"
)

const (
	// MaxSubscribers is for the whole node.
	MaxSubscribers = 1024
	// MaxSubscribersEach is for each declared principal.
	MaxSubscribersEach = 256
	// MaxBacklog is the bytes that may wait for a subscriber when more arrive. So one commit of
	// any size gets through to a subscriber that keeps up.
	MaxBacklog = 4 << 20

	// What an event and a value take in memory, beside their text.
	eventSize, valueSize = 256, 32
)

// parcel is what one turn has for the subscribers of one thing, who share it.
type parcel struct {
	events []Event
	size   int
	// commit must land before any of it is shown.
	commit *journal.Draft
}

// subscription is a subscriber's mailbox. A turn fills it and never waits for it.
type subscription struct {
	// relation is nil for records.
	relation *check.Relation
	// stirred has a value whenever take may have something new.
	stirred chan struct{}

	mu      sync.Mutex
	parcels []*parcel
	size    int
	// cut is why nothing comes after parcels.
	cut error
}

// post reports whether there was room. If not, the subscription is cut and what waited is let go.
func (s *subscription) post(p *parcel) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer s.stir()
	if s.size > MaxBacklog {
		s.parcels, s.cut = nil, diag.New(CodeSlow, "the subscriber fell more than %d MiB behind, and was dropped", MaxBacklog>>20).
			WithClass(diag.Busy).WithHint("subscribe again from the last event that you got")
		return false
	}
	s.parcels, s.size = append(s.parcels, p), s.size+p.size
	return true
}

func (s *subscription) end(cause error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cut = cause
	s.stir()
}

func (s *subscription) stir() {
	select {
	case s.stirred <- struct{}{}:
	default:
	}
}

func (s *subscription) take() (parcels []*parcel, cut error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	parcels, s.parcels, s.size = s.parcels, nil, 0
	return parcels, s.cut
}

// subscribe, like all that touches h.subscriptions, needs the lineage locked.
func (h *handle) subscribe(s *subscription) {
	if h.subscriptions == nil {
		h.subscriptions = map[*check.Relation][]*subscription{}
	}
	h.subscriptions[s.relation] = append(h.subscriptions[s.relation], s)
}

// unsubscribe removes some subscribers of a relation. When none is left, its upkeep ends.
func (h *handle) unsubscribe(relation *check.Relation, gone func(*subscription) bool) {
	all, subscribed := h.subscriptions[relation]
	if rest := slices.DeleteFunc(all, gone); len(rest) > 0 {
		h.subscriptions[relation] = rest
		return
	}
	if delete(h.subscriptions, relation); subscribed && relation != nil {
		h.state.Unwatch(relation)
	}
}

// unsettleSubscribers has all subscribe again, since the state that they followed is being dropped.
func (h *handle) unsettleSubscribers() {
	for _, all := range h.subscriptions {
		for _, s := range all {
			s.end(errReloaded)
		}
	}
	h.subscriptions = nil
}

// publish posts what the turn wrote.
func (t *turn) publish(written []*record.Record) {
	if len(written) == 0 {
		return
	}
	changes := t.state.Changes() // approvals have some watched even with no subscriber
	if len(t.subscriptions) == 0 {
		return
	}
	parcels := t.packChanges(changes)
	if t.subscriptions[nil] != nil {
		parcels[nil] = t.packRecords(written)
	}
	for relation, p := range parcels {
		t.unsubscribe(relation, func(s *subscription) bool { return !s.post(p) })
	}
}

func (t *turn) packRecords(written []*record.Record) *parcel {
	p := &parcel{commit: t.draft, events: make([]Event, len(written))}
	for i, r := range written {
		entry := r.Entry()
		entry.Payload = bytes.Clone(entry.Payload) // it may be the appender's own buffer
		p.events[i] = Event{Kind: RecordEvent, Head: r.Head, Record: &entry, encoding: new(encoding)}
		if entry.Real != nil {
			p.events[i].realEncoding = new(encoding)
			entry.Real.Payload = bytes.Clone(entry.Real.Payload)
			p.size += len(entry.Real.Payload)
		}
		p.size += eventSize + len(entry.Payload) + len(entry.ID) + len(entry.Source) + len(entry.Reason) + len(entry.Detail)
	}
	return p
}

func (t *turn) packChanges(changes []lineage.Change) map[*check.Relation]*parcel {
	parcels := map[*check.Relation]*parcel{}
	for _, c := range changes {
		p := parcels[c.Relation]
		if p == nil {
			p = &parcel{commit: t.draft}
			parcels[c.Relation] = p
		}
		if len(p.events) == 0 || p.events[len(p.events)-1].Head != c.Head {
			p.events, p.size = append(p.events, Event{Kind: ChangeEvent, Head: c.Head, Columns: c.Relation.Columns, masked: t.state.Masked(c.Relation)}), p.size+eventSize
		}
		if e := &p.events[len(p.events)-1]; c.Added {
			e.Added = append(e.Added, c.Row)
		} else {
			e.Removed = append(e.Removed, c.Row)
		}
		p.size += rowSize(c.Row)
	}
	return parcels
}

// audience counts subscribers.
type audience struct {
	mu    sync.Mutex
	total int
	each  map[string]int
}

// join takes a place. If it succeeds, leave must follow.
func (a *audience) join(p *access.Principal) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.total >= MaxSubscribers || p.Declared() && a.each[p.Name] >= MaxSubscribersEach {
		return diag.New("events.subscribers.too_many", "a runtime has at most %d subscribers, and a declared principal %d of them", MaxSubscribers, MaxSubscribersEach).
			WithClass(diag.Busy).WithHint("end a subscription, or share one")
	}
	if a.each == nil {
		a.each = map[string]int{}
	}
	a.total++
	a.each[p.Name]++
	return nil
}

func (a *audience) leave(p *access.Principal) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.total--
	a.each[p.Name]--
}

func rowSize(row value.Row) int {
	size := valueSize * (len(row) + 1)
	for _, v := range row {
		if v.Type() == value.TypeText {
			size += len(v.String())
		}
	}
	return size
}
