package node

import (
	"cmp"
	"context"
	"encoding/json"
	"sync"

	"github.com/tarski/tarski/internal/app/access"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/queue"
	"github.com/tarski/tarski/internal/record"
)

// control is the payload of a queue control record: all that operators have set for one queue.
type control struct {
	Queue       string `json:"queue"`
	Paused      bool   `json:"paused"`
	Concurrency int    `json:"concurrency,omitempty"`
	Rate        string `json:"rate,omitempty"`
}

// controls has the latest control of each queue. Its lock keeps them in the order of their records.
type controls struct {
	mu     sync.Mutex
	latest map[string]control
	// head is that of the last record read.
	head uint64
}

func (c control) parse() (parsed queue.Control, err error) {
	parsed = queue.Control{Paused: c.Paused, Concurrency: c.Concurrency}
	if c.Concurrency < 0 {
		return parsed, diag.New("queue.control.invalid", "the concurrency is %d, and cannot be negative", c.Concurrency)
	}
	if c.Rate != "" {
		if parsed.Rate, err = effect.ParseRate(c.Rate); err != nil {
			return parsed, diag.New("queue.control.invalid", "%w", err)
		}
	}
	return parsed, nil
}

// loadControls applies the control records that it has not read before, and learns of a restore or its end.
func (n *Node) loadControls(ctx context.Context) error {
	if err := n.loadRestore(ctx); err != nil {
		return err
	}
	n.controls.mu.Lock()
	defer n.controls.mu.Unlock()
	return n.readControls(ctx)
}

func (n *Node) readControls(ctx context.Context) error {
	if n.controls.latest == nil {
		n.controls.latest = map[string]control{}
	}
	s, err := n.store.Lineage(ctx, lineage.System)
	if err != nil {
		return err
	}
	for r, err := range n.history.Records(ctx, s, n.controls.head) {
		if err != nil {
			return err
		}
		if r.Kind != record.KindControl {
			continue
		}
		var c control
		if err := json.Unmarshal(r.Payload, &c); err != nil || n.applyControl(c) != nil {
			return journal.Corrupt("lineage %q, head %d: the queue control cannot be read", s.Name, r.Head)
		}
		n.controls.head = r.Head
	}
	return nil
}

func (n *Node) applyControl(c control) error {
	parsed, err := c.parse()
	if err == nil {
		n.controls.latest[c.Queue] = c
		n.dispatcher.with(func(s *queue.Scheduler) { s.SetControl(c.Queue, parsed, n.now()) })
		n.dispatcher.kick()
	}
	return err
}

// QueueChange is what an operator sets. A nil field stays as it is; a concurrency of 0 or an
// empty rate goes back to each item's own.
type QueueChange struct {
	Paused      *bool   `json:"paused,omitempty"`
	Concurrency *int    `json:"concurrency,omitempty"`
	Rate        *string `json:"rate,omitempty"`
}

// ControlQueue records a change to a queue, applies it, and returns the queue afterwards.
func (n *Node) ControlQueue(ctx context.Context, name string, change QueueChange, by lineage.Operator) (queue.Status, error) {
	if err := authoriseStore(ctx, access.Operate); err != nil {
		return queue.Status{}, err
	}
	by.Actor, ctx = actorOf(ctx, by.Actor), delegated(ctx)
	if _, err := n.Queue(ctx, name); err != nil {
		return queue.Status{}, err
	}
	if _, err := atOwner(ctx, n, lineage.System, controlRequest{name, change, by}); err != nil {
		return queue.Status{}, err
	}
	return n.Queue(ctx, name)
}

type controlRequest struct {
	Queue  string
	Change QueueChange
	By     lineage.Operator
}

func (controlRequest) kind() kind { return kind{name: "control"} }

func (r controlRequest) run(ctx context.Context, n *Node) (struct{}, error) {
	return struct{}{}, n.recordControl(ctx, r.Queue, r.Change, r.By)
}

func (n *Node) recordControl(ctx context.Context, name string, change QueueChange, by lineage.Operator) error {
	if err := n.enter(ctx); err != nil {
		return err
	}
	defer n.leave()
	n.controls.mu.Lock()
	defer n.controls.mu.Unlock()
	if err := n.readControls(ctx); err != nil {
		return err
	}
	c := n.controls.latest[name]
	c = control{
		Queue: name, Paused: *cmp.Or(change.Paused, &c.Paused),
		Concurrency: *cmp.Or(change.Concurrency, &c.Concurrency), Rate: *cmp.Or(change.Rate, &c.Rate),
	}
	if _, err := c.parse(); err != nil {
		return err
	}
	payload, err := json.Marshal(c)
	if err != nil {
		return err
	}
	if err := n.history.Save(ctx, n.system); err != nil {
		return err
	}
	if err := n.write(lineage.System, func(t *turn) error {
		t.state.Control(payload, by, n.now())
		return nil
	}); err != nil {
		return err
	}
	return n.applyControl(c)
}

// followControls finds the controls that this node was not told of, as when their writer died.
func (n *Node) followControls() {
	for n.sleep(heartbeat) {
		_ = n.loadControls(n.stopping) // the member reports a store that cannot be reached
	}
}
