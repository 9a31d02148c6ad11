package node

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tarski/tarski/internal/cluster"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/rules/check"
	"github.com/tarski/tarski/internal/value"
)

// follower is the subscriber's side of a subscription, on the subscriber's goroutine.
type follower struct {
	node *Node
	FollowQuery
	yield func(Event) bool
	// relation is nil for records.
	relation *check.Relation
	// head is that of the last event, and stamp what its ID had after that.
	head    uint64
	stamp   string
	live    bool
	reveals bool
}

func (f *follower) run(ctx context.Context) error {
	n := f.node
	if err := f.check(ctx); err != nil {
		return err
	}
	if err := n.audience.join(Caller(ctx)); err != nil {
		return err
	}
	defer n.audience.leave(Caller(ctx))
	h := n.resident.hold(f.Lineage) // so it is not evicted
	defer n.resident.release(h)
	for {
		err := f.follow(ctx, h)
		if errors.Is(err, errReloaded) {
			continue
		}
		if !f.live || !curable(err) || ctx.Err() != nil || n.stopping.Err() != nil {
			return err
		}
		time.Sleep(retryWait)
		if err := f.emit(Event{}); err != nil {
			return err
		}
	}
}

func (f *follower) check(ctx context.Context) (err error) {
	if err := f.node.enterToRead(ctx, f.Lineage); err != nil {
		return err
	}
	f.node.leave()
	if f.Relation != "" {
		if f.relation, err = f.node.programOf(f.Lineage).Relation(f.Relation); err != nil {
			return err
		}
	}
	if f.After != "" {
		var head string
		head, f.stamp, _ = strings.Cut(f.After, "-")
		if f.head, err = strconv.ParseUint(head, 10, 63); err != nil || f.relation == nil && f.stamp != "" {
			return diag.New("events.position.invalid", "%.60q is not the id of one of these events", f.After)
		}
	}
	return nil
}

// currentStamp names the program in a relation's event ids: under another, the same head has other rows.
func (f *follower) currentStamp() string {
	if f.relation == nil {
		return ""
	}
	digest := f.node.programOf(f.Lineage).Digest
	return digest[len(digest)-12:]
}

// follow subscribes, makes up what was missed, and passes on what is posted, until that cannot go on.
func (f *follower) follow(ctx context.Context, h *handle) error {
	s := &subscription{relation: f.relation, stirred: make(chan struct{}, 1)}
	defer func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.unsubscribe(s.relation, func(other *subscription) bool { return other == s })
	}()
	head, snapshot, err := f.subscribe(ctx, h, s)
	switch {
	case err != nil:
	case snapshot != nil:
		err = f.emit(*snapshot)
	case f.head > head:
		err = diag.New("events.position.ahead", "the lineage %q ends at head %d, before %d", f.Lineage, head, f.head).
			WithClass(diag.Conflict).WithHint("that id is from another lineage or store: start again with none")
	case f.head < head:
		err = f.catchUp(ctx)
	}
	if err != nil {
		return err
	}
	return f.relay(ctx, h, s)
}

// subscribe returns the head after which s gets everything and, if one is needed, a snapshot at that head.
func (f *follower) subscribe(ctx context.Context, h *handle, s *subscription) (head uint64, snapshot *Event, err error) {
	if err := f.node.enter(ctx); err != nil {
		return 0, nil, err
	}
	defer f.node.leave()
	err = f.node.readHeld(h, func(h *handle) error {
		h.subscribe(s)
		if head = h.state.Head(); f.relation == nil {
			return nil
		}
		if facts := h.state.Watch(f.relation); f.head != head || f.stamp != f.currentStamp() {
			rows := slices.AppendSeq(make([]value.Row, 0, facts.Len(f.relation)), facts.Rows(f.relation))
			snapshot = &Event{Kind: SnapshotEvent, Head: head, Columns: f.relation.Columns, Added: rows, masked: h.state.Masked(f.relation)}
		}
		return nil
	})
	return head, snapshot, err
}

func (f *follower) catchUp(ctx context.Context) error {
	for entry, err := range f.node.Log(ctx, f.Lineage, f.head) {
		if err == nil {
			err = f.emit(Event{Kind: RecordEvent, Head: entry.Head, Record: &entry})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (f *follower) relay(ctx context.Context, h *handle, s *subscription) error {
	var beats <-chan time.Time
	if f.Heartbeat > 0 {
		ticker := time.NewTicker(f.Heartbeat)
		defer ticker.Stop()
		beats = ticker.C
	}
	for {
		// Close records the attempts in flight first, so asking before delivering misses none of that.
		var closed error
		select {
		case <-f.node.closed:
			closed = errClosed()
		default:
		}
		if err := cmp.Or(f.deliver(s), closed); err != nil {
			return err
		}
		f.live = true
		if err := f.emit(Event{}); err != nil {
			return err
		}
		select {
		case <-s.stirred:
		case <-beats:
		case <-h.tenure.Over():
			return cmp.Or(f.deliver(s), cluster.Moved())
		case <-f.node.closed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// deliver passes on what has been posted, as it reaches the disk.
func (f *follower) deliver(s *subscription) error {
	parcels, cut := s.take()
	for _, p := range parcels {
		if p.commit.Wait() != nil {
			return errReloaded // only the store knows whether it landed
		}
		for _, e := range p.events {
			if e.Head <= f.head {
				continue // catching up read past the subscription's start
			}
			if err := f.emit(e); err != nil {
				return err
			}
		}
	}
	return cut
}

// emit is the one way by which an event reaches the subscriber.
func (f *follower) emit(e Event) error {
	if e.Kind != QuietEvent {
		e = e.shownTo(f.reveals)
		f.head, f.stamp = e.Head, f.currentStamp()
		if e.ID = strconv.FormatUint(e.Head, 10); f.stamp != "" {
			e.ID += "-" + f.stamp
		}
		e.Added, e.Removed = sortedRows(e.Added), sortedRows(e.Removed)
	}
	if !f.yield(e) {
		return errLeft
	}
	return nil
}

// sortedRows leaves alone the slice that it is given, and runs with no lineage locked.
func sortedRows(rows []value.Row) []value.Row {
	if len(rows) > 1 {
		rows = slices.Clone(rows)
		slices.SortFunc(rows, value.CompareRows)
	}
	return rows
}
