package command

import (
	"context"
	"errors"
	"fmt"

	"github.com/tarski/tarski/internal/surface/api"
	"github.com/tarski/tarski/internal/surface/client"
)

// showQueues shows what is left to do, while e.api waits for it to be done.
func (e *env) showQueues(ctx context.Context) *meter {
	left := func(ctx context.Context, asker *client.Client) string {
		var answer api.Queues
		if asker.Get(ctx, client.Path("work-queues"), nil, &answer) != nil {
			return ""
		}
		var queued, inFlight int
		for _, q := range answer.Queues {
			queued, inFlight = queued+q.Queued, inFlight+q.InFlight
		}
		return fmt.Sprintf("%d in flight, %d queued", inFlight, queued)
	}
	if e.showsProgress() {
		left(ctx, e.api) // finds the store
	}
	// A client makes one request at a time. This copy stays with the store that has been found.
	asker := *e.api
	asker.Met, asker.Find = nil, func(context.Context) (client.Target, error) { return client.Target{}, errors.ErrUnsupported }
	_, m := e.begin(ctx, job{doing: "running", status: func(ctx context.Context) string { return left(ctx, &asker) }})
	return m
}
