package node

import (
	"cmp"
	"context"
	"slices"

	"github.com/tarski/tarski/internal/app/access"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/queue"
)

// fill gives the scheduler of a node that has not started every open item, so that it can describe them.
func (n *Node) fill(ctx context.Context) error {
	return n.filled.do(func() error {
		if _, err := n.resumePacing(ctx); err != nil {
			return err
		}
		return n.visit(n.history.Lineages(ctx, journal.Query{Only: journal.Active}), nil, func(name string) error { return n.read(name, nil) })
	})
}

// queuesRequest asks one node for its part of the queues. The node first reads any new control, so
// all have a control once its writer has been shown the queue.
type queuesRequest struct {
	// Inspect asks also what the oldest items of Queue wait for.
	Inspect bool
	Queue   string
	Limit   int
}

type queuesPart struct {
	Queues  []queue.Status
	Waiting []queue.Waiting
}

func (queuesRequest) kind() kind { return kind{"queues", true} }

func (r queuesRequest) run(ctx context.Context, n *Node) (part queuesPart, err error) {
	if err := n.enter(ctx); err != nil {
		return part, err
	}
	defer n.leave()
	if err := cmp.Or(n.fill(ctx), n.loadControls(ctx)); err != nil {
		return part, err
	}
	n.dispatcher.with(func(s *queue.Scheduler) {
		if part.Queues = s.Queues(n.catalog.queues); r.Inspect {
			part.Waiting = s.Inspect(r.Queue, n.now(), r.Limit)
		}
	})
	return part, n.maskPartitions(ctx, part.Waiting)
}

func (n *Node) describeQueues(ctx context.Context, r queuesRequest) (all queuesPart, err error) {
	if err := authoriseStore(ctx, access.Read); err != nil {
		return all, err
	}
	parts, err := everywhere(ctx, n, r)
	for _, part := range parts {
		all.Queues, all.Waiting = queue.Sum(all.Queues, part.Queues), append(all.Waiting, part.Waiting...)
	}
	if len(parts) > 1 {
		slices.SortStableFunc(all.Waiting, func(a, b queue.Waiting) int { return a.Since.Compare(b.Since) })
		all.Waiting = all.Waiting[:min(len(all.Waiting), cmp.Or(r.Limit, len(all.Waiting)))]
	}
	return all, err
}

// Queues returns every queue that is declared, has items or has a control.
func (n *Node) Queues(ctx context.Context) ([]queue.Status, error) {
	all, err := n.describeQueues(ctx, queuesRequest{})
	return all.Queues, err
}

// Queue returns one of Queues.
func (n *Node) Queue(ctx context.Context, name string) (queue.Status, error) {
	queues, err := n.Queues(ctx)
	if err != nil {
		return queue.Status{}, err
	}
	return queueNamed(queues, name)
}

func queueNamed(queues []queue.Status, name string) (queue.Status, error) {
	names := make([]string, len(queues))
	for i, q := range queues {
		names[i] = q.Name
	}
	if i := slices.Index(names, name); i >= 0 {
		return queues[i], nil
	}
	return queue.Status{}, diag.New("queue.unknown", "no work queue %.100q", name).WithClass(diag.NotFound).Suggest(name, names)
}

// Waiting says what the oldest waiting items of a queue, or of all for "", wait for. A limit of 0 is none.
func (n *Node) Waiting(ctx context.Context, name string, limit int) ([]queue.Waiting, error) {
	all, err := n.describeQueues(ctx, queuesRequest{Inspect: true, Queue: name, Limit: limit})
	if err == nil && name != "" {
		_, err = queueNamed(all.Queues, name)
	}
	if err != nil {
		return nil, err
	}
	return all.Waiting, nil
}
