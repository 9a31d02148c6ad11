package node

import (
	"context"
	"time"

	"github.com/tarski/tarski/internal/diag"
)

const probeKey = "probe"

// Ready fails unless the node can take work. Its error is fit for a caller with no token.
func (n *Node) Ready() error {
	var why string
	switch {
	case n.stopping.Err() != nil:
		why = "stopping"
	case n.Session() == 0:
		why = "starting"
	case n.Health() != nil:
		why = "unsure of its lease"
	case n.unwritable.Load():
		why = "unable to write to its store"
	default:
		return nil
	}
	return diag.New("runtime.not_ready", "the server is %s", why).WithClass(diag.Unavailable)
}

// probe finds out when a store that failed works again, which a node that is sent no work would never learn.
func (n *Node) probe() {
	if !n.unwritable.Load() {
		return
	}
	ctx, cancel := context.WithTimeout(n.stopping, heartbeat)
	defer cancel()
	if n.put(ctx, probeKey, time.Now()) == nil {
		n.unwritable.Store(false)
	}
}
