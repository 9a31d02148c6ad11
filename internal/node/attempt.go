package node

import (
	"context"
	"time"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/queue"
	"github.com/tarski/tarski/internal/telemetry"
)

// start is an attempt that has been recorded and not yet made.
type start struct {
	effect.Call
	freshUntil time.Time
	wait       telemetry.Wait
	// landed is false if the commit of its record failed.
	landed bool
}

// launch makes the turn's attempts, once its commit has ended.
func (t *turn) launch(landed bool) {
	n, h := t.node, t.handle
	for _, s := range t.starts {
		s.landed = landed
		n.resident.retain(h)
		n.spawn(func() {
			defer n.resident.release(h)
			defer h.tenure.EndAttempt()
			result := effect.Result{Outcome: effect.Unknown, Code: "tool.panic", Detail: "the tool ended its goroutine"}
			defer func() { n.conclude(h, s, result) }()
			result = n.attempt(h, s)
		})
	}
}

// conclude has a result recorded here or, if the lineage has been lost meanwhile, by its new owner.
func (n *Node) conclude(h *handle, s *start, result effect.Result) {
	call := &s.Call
	err := n.finish(h, call, result)
	// If the start did not land, the next owner may have made an attempt of its own with that number.
	if moved(err) && s.landed {
		err = n.sendLate(lateRequest{Lineage: h.name, Effect: call.Effect, Attempt: call.Attempt, Result: result, Restore: h.restoreID()})
	}
	if err != nil && !moved(err) {
		n.log.Error("an attempt's result could not be recorded, and will count as unknown", "lineage", h.name, "effect", call.Effect, "error", err)
	}
}

// pace waits out what a rate still asks of an attempt. It fails if the node stops first, or its tenure is in doubt.
func (n *Node) pace(h *handle, effect string) error {
	for again := true; again; {
		if err := h.tenure.Check(); err != nil {
			return journal.Unavailable(leaseInDoubt)
		}
		var wait time.Duration
		n.dispatcher.with(func(s *queue.Scheduler) { wait, again = s.Depart(effect, n.now()) })
		if !again && n.member != nil {
			n.dispatcher.kick() // new starts may have been waiting for this one
		}
		if wait > 0 && !n.sleep(wait) {
			return diag.New("runtime.closed", "the runtime stopped while the attempt waited for its rate")
		}
	}
	return nil
}

const leaseInDoubt = "the attempt was not made, because the node's lease was in doubt"

func notTaken(err error) effect.Result {
	return effect.Result{Outcome: effect.NotTaken, Code: diag.Code(err), Detail: diag.From(err).Message}
}

func (n *Node) attempt(h *handle, s *start) effect.Result {
	if !s.landed {
		// The start may be on disk all the same. Only we know that nothing was sent, so we say so.
		time.Sleep(retryWait)
		return effect.Result{Outcome: effect.NotTaken, Code: "store.unavailable", Detail: "the attempt was not made, because its start could not be recorded"}
	}
	if !s.freshUntil.IsZero() && n.now().After(s.freshUntil) {
		if err := n.pace(h, s.Effect); err != nil {
			return notTaken(err)
		}
	}
	if h.tenure.Check() != nil {
		return notTaken(journal.Unavailable(leaseInDoubt))
	}
	// Shutdown waits for the attempt: cutting it short would turn a known outcome into an unknown one.
	result, err := n.execute(h.tenure.Bind(context.Background()), s)
	if err != nil {
		return notTaken(err)
	}
	return result
}

// finish keeps a result in hand until it is on disk. The slot is free at once, but the effect
// counts as running until then: neither its next attempt nor its FIFO successor may start on
// the strength of a record that could still be lost.
func (n *Node) finish(h *handle, call *effect.Call, result effect.Result) error {
	held := []slot{{effect: call.Effect}}
	var record command = func(t *turn) error {
		t.state.Finish(call.Effect, call.Attempt, result, n.now())
		t.freed, t.unhurried, held = held, true, nil
		return nil
	}
	if err := n.insistLonger(func() error { return n.writeTo(h, record) }); err != nil {
		n.dispatcher.with(func(s *queue.Scheduler) {
			if journal.IsDeleted(err) { // its start lost the race with a deletion, and it must not keep its place
				s.Remove(call.Effect)
			}
			if held != nil {
				s.Release(call.Effect, n.now())
			}
		})
		n.dispatcher.kick()
		return err
	}
	h.mu.Lock()
	delete(h.running, call.Effect)
	directives := n.schedule(h, []lineage.Work{h.state.Work(call.Effect)}, nil)
	h.mu.Unlock()
	n.dispatch(directives)
	return nil
}
