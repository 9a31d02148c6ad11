package node

import (
	"errors"
	"time"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/journal"
)

// retryWait is the wait before a failed store is tried again.
const retryWait = 200 * time.Millisecond

// passing reports whether trying again later may help.
func passing(err error) bool {
	_, conflict := errors.AsType[*journal.ConflictError](err)
	return conflict || diag.From(err).Class == diag.Unavailable
}

// curable reports whether there was an error, and it is for this node to try again.
func curable(err error) bool { return err != nil && passing(err) && !moved(err) }

// persist is write, insisted on.
func (n *Node) persist(name string, run command) error {
	return n.insist(func() error { return n.write(name, run) })
}

// insist tries again for as long as the store fails, and only a few times once the node stops.
func (n *Node) insist(try func() error) error {
	for lastTries := 5; ; time.Sleep(retryWait) {
		err := try()
		if n.stopping.Err() != nil {
			lastTries--
		}
		if !curable(err) || lastTries == 0 {
			return err
		}
	}
}

// lastWait is how long a node that is stopping keeps results for a shared store that it cannot reach.
const lastWait = time.Minute

// insistLonger is insist for recording a result. A shared store's outages pass, so a stop waits for it longer.
func (n *Node) insistLonger(try func() error) error {
	for {
		err := n.insist(try)
		if n.member == nil || !curable(err) || time.Now().After(n.giveUpAt()) {
			return err
		}
	}
}

func (n *Node) beginLastWait() time.Time {
	n.log.Warn("results in hand cannot be recorded yet, and the stop waits for the database", "at_most", lastWait)
	return time.Now().Add(lastWait)
}

// repair reloads a lineage after a failed commit, so that its work resumes with nobody asking.
func (n *Node) repair(h *handle, cause error) {
	if diag.Code(cause) == "store.corrupt" {
		select {
		case n.dispatcher.damage <- cause:
		default:
		}
	}
	if n.stopping.Err() != nil || h.tenure.Ended() || !h.repairing.CompareAndSwap(false, true) {
		return
	}
	n.log.Error("a commit failed; the lineage will be read again", "lineage", h.name, "error", cause)
	n.resident.retain(h)
	n.spawn(func() {
		defer n.resident.release(h)
		for again := true; again; {
			time.Sleep(retryWait)
			h.repairing.Store(false)
			err := n.writeTo(h, func(t *turn) error { return t.askAll() })
			again = curable(err) && n.stopping.Err() == nil && h.repairing.CompareAndSwap(false, true)
		}
		n.alarm(1) // the commit may have landed with a wake that nobody noted
	})
}
