package node

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/tarski/tarski/internal/queue"
	"github.com/tarski/tarski/internal/telemetry"
)

// QueueSample is a queue at one time.
type QueueSample = telemetry.Sample

// sampled is the span of time that the series cover, in Unix ms. It is 0 until the session begins.
type sampled struct{ first, last atomic.Int64 }

// sample extends the queues' series until the node stops. Every node samples at the same times.
func (n *Node) sample() {
	for at := time.Now().Truncate(telemetry.Step); ; {
		var queues []queue.Status
		n.dispatcher.with(func(s *queue.Scheduler) { queues = s.Queues(nil) })
		n.metrics.Sample(at, queues)
		n.sampled.first.CompareAndSwap(0, at.UnixMilli())
		n.sampled.last.Store(at.UnixMilli())
		n.probe()
		at = time.Now().Truncate(telemetry.Step).Add(telemetry.Step)
		select {
		case <-n.stopping.Done():
			return
		case <-time.After(time.Until(at)):
		}
	}
}

// QueueSeries returns a queue's recent past, oldest first, with a sample for every telemetry.Step.
// It is kept in memory only, and goes back to the start of the session or for telemetry.Window.
func (n *Node) QueueSeries(ctx context.Context, name string) ([]QueueSample, error) {
	if _, err := n.Queue(ctx, name); err != nil {
		return nil, err
	}
	parts, err := everywhere(ctx, n, seriesRequest{name})
	var first, last time.Time
	var samples []QueueSample
	for _, part := range parts {
		if part.Last != 0 {
			first, last = earliest(first, time.UnixMilli(part.First)), earliest(last, time.UnixMilli(part.Last))
			samples = append(samples, part.Samples...)
		}
	}
	if err != nil || last.IsZero() {
		return nil, err
	}
	return telemetry.Merge(first, last, samples), nil
}

type seriesRequest struct{ Queue string }

type seriesPart struct {
	First, Last int64
	Samples     []QueueSample
}

func (seriesRequest) kind() kind { return kind{"series", true} }

func (r seriesRequest) run(ctx context.Context, n *Node) (seriesPart, error) {
	if err := n.enter(ctx); err != nil {
		return seriesPart{}, err
	}
	defer n.leave()
	last := n.sampled.last.Load()
	return seriesPart{First: n.sampled.first.Load(), Last: last, Samples: n.metrics.Samples(r.Queue)}, nil
}
