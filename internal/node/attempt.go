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

// launch makes an attempt once its start is on disk.
func (n *Node) launch(h *handle, call effect.Call, start *journal.Draft) {
	n.resident.hold(h.name)
	n.spawn(func() {
		defer n.resident.release(h)
		n.finish(h, call, n.attempt(call, start))
	})
}

func (n *Node) attempt(call effect.Call, start *journal.Draft) effect.Result {
	if err := start.Wait(); err != nil {
		// The start may be on disk all the same. Only we know that nothing was sent, so we say so.
		time.Sleep(pause)
		return effect.Result{Outcome: effect.NotTaken, Code: "store.unavailable", Detail: "the attempt was not made, because its start could not be recorded"}
	}
	// Shutdown waits for the attempt: cutting it short would turn a known outcome into an unknown one.
	result, err := n.tools.Execute(context.Background(), call)
	if err != nil {
		return effect.Result{Outcome: effect.NotTaken, Code: diag.Code(err), Detail: diag.From(err).Message}
	}
	return result
}

// finish keeps a result in hand until it is on disk. The slot is free at once, but the effect
// counts as running until then: neither its next attempt nor its FIFO successor may start on
// the strength of a record that could still be lost.
func (n *Node) finish(h *handle, call effect.Call, result effect.Result) {
	slot := []string{call.Effect}
	err := n.persist(h.name, func(t *turn) error {
		t.state.Finish(call.Effect, call.Attempt, result, n.now())
		t.freed, slot = slot, nil
		return nil
	})
	if err != nil {
		n.log.Error("an attempt's result could not be recorded, and will count as unknown", "lineage", h.name, "effect", call.Effect, "error", err)
		n.dispatcher.with(func(s *queue.Scheduler) {
			if slot != nil {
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
