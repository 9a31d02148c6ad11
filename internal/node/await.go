package node

import (
	"context"
	"maps"
	"slices"

	"github.com/tarski/tarski/internal/cluster"
	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/record"
)

// waiter is a caller who waits for something to become true of a lineage.
type waiter struct {
	// ready is asked with the lineage locked, and notes down whatever the caller wants of it.
	ready func(h *handle) bool
	// woken gets the commit that must land before the caller may go on.
	woken chan *journal.Draft
}

// await runs a command, then returns once ready is true of what is on disk. The command gives the
// effect that ready is about, or "" for the lineage's run. If its commit is lost it is run again.
func (n *Node) await(ctx context.Context, name string, run func(t *turn) (subject string, err error), ready func(h *handle) bool) error {
	h := n.resident.hold(name)
	defer n.resident.release(h)
	for {
		w := &waiter{ready: ready, woken: make(chan *journal.Draft, 1)}
		var subject string
		if err := n.enter(ctx); err != nil {
			return err
		}
		err := n.writeTo(h, func(t *turn) (err error) {
			t.caller = ctx
			if subject, err = run(t); err == nil {
				if t.waiters == nil {
					t.waiters = map[string][]*waiter{}
				}
				t.waiters[subject], t.asked = append(t.waiters[subject], w), append(t.asked, subject)
			}
			return err
		})
		n.leave() // waiting is not work: neither Idle nor Close waits for it
		if err == nil {
			select {
			case commit := <-w.woken:
				if commit.Wait() == nil {
					return nil
				}
				continue
			case <-ctx.Done():
				err = ctx.Err()
			case <-h.tenure.Over():
				err = cluster.Moved()
			case <-n.closed:
				err = errClosed()
			}
			if ctx.Err() == nil && len(w.woken) > 0 && (<-w.woken).Wait() == nil {
				return nil
			}
		}
		h.mu.Lock()
		h.dismiss(subject, func(other *waiter) bool { return other == w })
		h.mu.Unlock()
		return err
	}
}

func (h *handle) dismiss(subject string, done func(*waiter) bool) {
	if waiting := h.waiters[subject]; waiting == nil {
		return
	} else if waiting = slices.DeleteFunc(waiting, done); len(waiting) > 0 {
		h.waiters[subject] = waiting
		return
	}
	delete(h.waiters, subject)
}

// askAll has every waiter asked, after a reload that may have found more on disk than they were told of.
func (t *turn) askAll() error {
	t.asked = slices.AppendSeq(t.asked, maps.Keys(t.waiters))
	return nil
}

// wakeWaiters asks those whom the turn may have satisfied.
func (t *turn) wakeWaiters(written []*record.Record) {
	if len(t.waiters) == 0 {
		return
	}
	wake := func(w *waiter) bool {
		ready := w.ready(t.handle)
		if ready {
			w.woken <- t.draft
		}
		return ready
	}
	t.dismiss("", wake)
	for _, subject := range t.asked {
		t.dismiss(subject, wake)
	}
	for _, r := range written {
		if effect := r.Effect(); effect != "" {
			t.dismiss(effect, wake)
		}
	}
}
