package node

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/tarski/tarski/internal/app/access"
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
		if !n.sleep(time.Until(at)) {
			return
		}
	}
}

// QueueSeries returns each named queue's recent past, oldest first, with a sample for every telemetry.Step.
// It is kept in memory only, and goes back to the start of the session or for telemetry.Window.
func (n *Node) QueueSeries(ctx context.Context, names []string) (map[string][]QueueSample, error) {
	if err := authoriseStore(ctx, access.Read); err != nil {
		return nil, err
	}
	parts, err := everywhere(ctx, n, seriesRequest{names})
	var first, last time.Time
	series := map[string][]QueueSample{}
	for _, part := range parts {
		if part.Last != 0 {
			first, last = earliest(first, time.UnixMilli(part.First)), earliest(last, time.UnixMilli(part.Last))
			for name, samples := range part.Samples {
				series[name] = append(series[name], samples...)
			}
		}
	}
	if err != nil || last.IsZero() {
		return nil, err
	}
	for _, name := range names {
		series[name] = telemetry.Merge(first, last, series[name])
	}
	return series, nil
}

type seriesRequest struct{ Queues []string }

type seriesPart struct {
	First, Last int64
	Samples     map[string][]QueueSample
}

func (seriesRequest) kind() kind { return kind{"series", true} }

func (r seriesRequest) run(ctx context.Context, n *Node) (seriesPart, error) {
	if err := n.enter(ctx); err != nil {
		return seriesPart{}, err
	}
	defer n.leave()
	last := n.sampled.last.Load()
	part := seriesPart{First: n.sampled.first.Load(), Last: last, Samples: map[string][]QueueSample{}}
	for _, name := range r.Queues {
		part.Samples[name] = n.metrics.Samples(name)
	}
	return part, nil
}
