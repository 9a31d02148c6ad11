package api

import (
	"github.com/tarski/tarski/internal/node"
	"github.com/tarski/tarski/internal/queue"
)

const (
	usualWaiting = 100
	maxWaiting   = 100_000
)

// Queues is some queues and, when they are inspected, their oldest waiting items.
type Queues struct {
	Queues  []queue.Status  `json:"queues"`
	Waiting []queue.Waiting `json:"waiting,omitzero"`
}

// QueueControl is an operator's change to a queue.
type QueueControl struct {
	node.QueueChange
	Why
}

func queueRoutes() []route {
	return []route{
		get("/v1/work-queues", "List work queues", listQueues),
		get("/v1/waiting", "Say what the oldest items of one queue, or of all, wait for", inspectQueues, "queue", "limit"),
		get("/v1/work-queues/{name}", "Show one work queue", func(c *call) (queue.Status, error) {
			return c.node.Queue(c.ctx(), c.r.PathValue("name"))
		}),
		post("/v1/work-queues/{name}", "Pause or resume a work queue, or set its limits", func(c *call, in QueueControl) (queue.Status, error) {
			return c.node.ControlQueue(c.ctx(), c.r.PathValue("name"), in.QueueChange, c.operator(in.Reason))
		}),
	}
}

func listQueues(c *call) (Queues, error) {
	all, err := c.node.Queues(c.ctx())
	return Queues{Queues: array(all)}, err
}

func inspectQueues(c *call) (out Queues, err error) {
	limit, err := c.limit(usualWaiting, maxWaiting)
	if err != nil {
		return out, err
	}
	name := c.query.Get("queue")
	if name == "" {
		out, err = listQueues(c)
	} else {
		out.Queues = make([]queue.Status, 1)
		out.Queues[0], err = c.node.Queue(c.ctx(), name)
	}
	if err != nil {
		return out, err
	}
	waiting, err := c.node.Waiting(c.ctx(), name, limit)
	out.Waiting = array(waiting)
	return out, err
}
