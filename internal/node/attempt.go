package node

import (
	"context"
	"time"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/queue"
)

// start is an attempt that has been recorded and not yet made.
type start struct {
	effect.Call
	paced bool
}

// launch makes an attempt once its start is on disk.
func (n *Node) launch(h *handle, s start, commit *journal.Draft) {
	n.resident.hold(h.name)
	n.spawn(func() {
		defer n.resident.release(h)
		n.finish(h, s.Call, n.attempt(s, commit))
	})
}

// pace waits out what a rate still asks of an attempt, and reports false if the node stops first.
func (n *Node) pace(effect string) bool {
	var wait time.Duration
	n.dispatcher.with(func(s *queue.Scheduler) { wait = s.Depart(effect, n.now()) })
	if wait <= 0 {
		return true
	}
	select {
	case <-time.After(wait):
		return true
	case <-n.stopping.Done():
		return false
	}
}

func (n *Node) attempt(s start, commit *journal.Draft) effect.Result {
	if err := commit.Wait(); err != nil {
		// The start may be on disk all the same. Only we know that nothing was sent, so we say so.
		time.Sleep(pause)
		return effect.Result{Outcome: effect.NotTaken, Code: "store.unavailable", Detail: "the attempt was not made, because its start could not be recorded"}
	}
	if s.paced && !n.pace(s.Effect) {
		return effect.Result{Outcome: effect.NotTaken, Code: "runtime.closed", Detail: "the runtime stopped while the attempt waited for its rate"}
	}
	// Shutdown waits for the attempt: cutting it short would turn a known outcome into an unknown one.
	result, err := n.tools.Execute(context.Background(), s.Call)
	if err != nil {
		return effect.Result{Outcome: effect.NotTaken, Code: diag.Code(err), Detail: diag.From(err).Message}
	}
	return result
}

// finish keeps a result in hand until it is on disk. The slot is free at once, but the effect
// counts as running until then: neither its next attempt nor its FIFO successor may start on
// the strength of a record that could still be lost.
func (n *Node) finish(h *handle, call effect.Call, result effect.Result) {
	held := []slot{{effect: call.Effect}}
	err := n.persist(h.name, func(t *turn) error {
		t.state.Finish(call.Effect, call.Attempt, result, n.now())
		t.freed, held = held, nil
		return nil
	})
	if err != nil {
		n.log.Error("an attempt's result could not be recorded, and will count as unknown", "lineage", h.name, "effect", call.Effect, "error", err)
		n.dispatcher.with(func(s *queue.Scheduler) {
			if held != nil {
				s.Release(call.Effect, n.now())
			}
		})
		return
	}
	h.mu.Lock()
	delete(h.running, call.Effect)
	directives := n.schedule(h, []lineage.Work{h.state.Work(call.Effect)}, nil)
	h.mu.Unlock()
	n.delegate(directives)
}
