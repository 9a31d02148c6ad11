package node

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/tarski/tarski/internal/app/access"
	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/queue"
	"github.com/tarski/tarski/internal/telemetry"
)

// instruments is what a node measures itself with.
type instruments struct {
	metrics *telemetry.Metrics
	tracer  *telemetry.Tracer
	sampled sampled
	census  census
	// unwritable is true from a commit or a deploy that the store failed until the next write that it took.
	unwritable atomic.Bool
}

// Metrics returns this node's metrics as they are now. They cover the lineages that it owns, so a
// cluster's add up. It answers from memory, and so also while the store does not.
func (n *Node) Metrics(ctx context.Context) (prometheus.Gatherer, error) {
	if err := n.enterStore(ctx, access.Read); err != nil {
		return nil, err
	}
	defer n.leave()
	if err := n.completeCensus(); err != nil {
		return nil, err
	}
	s := telemetry.State{
		Now: n.now(), App: n.program.Digest, Ready: n.Ready() == nil, Restoring: n.RestorePending(),
		Troubles: n.census.total(), Resident: n.resident.count(), Unreadable: len(n.resident.failures()),
	}
	n.dispatcher.with(func(scheduler *queue.Scheduler) {
		s.Queues, s.Oldest, s.NextWake = scheduler.Queues(n.catalog.queues), scheduler.Oldest(), n.alarms.first()
	})
	return n.metrics.Gatherer(s), nil
}

// measured is the store as the committer sees it.
type measured struct {
	journal.Store
	*instruments
}

func (m measured) Append(ctx context.Context, writes []journal.Write) error {
	began, bytes := time.Now(), 0
	for i := range writes {
		bytes += len(writes[i].Frame.Data)
		for _, chunk := range writes[i].Chunks {
			bytes += len(chunk.Data)
		}
	}
	err := m.Store.Append(ctx, writes)
	// A conflict says only that a lineage has gone to another node.
	if _, conflict := errors.AsType[*journal.ConflictError](err); !conflict {
		m.metrics.Committed(len(writes), bytes, time.Since(began), err != nil)
		m.unwritable.Store(err != nil)
	}
	return err
}
