package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"

	"github.com/tarski/tarski"
	"github.com/tarski/tarski/bench/internal/measure"
	"github.com/tarski/tarski/bench/internal/messages"
	"github.com/tarski/tarski/bench/internal/report"
	"github.com/tarski/tarski/bench/internal/sink"
)

const (
	shallow = 100
	// inFlight is the queue's default concurrency. So many effects are open beside those queued.
	inFlight = 64
)

// deepSettings partition the queue, and let one observation bring many messages, to fill it quickly.
const deepSettings = `
[work_queues.sink]
partition_by = ["pad"]
max_queued = 10000000

[[mappers]]
kind = "messages.submitted"
relation = "submitted"
each = "messages"
columns = { id = "id", pad = "pad" }
`

// compareDepths takes the shallow queue first, while this process's heap is still small.
func (o *options) compareDepths(ctx context.Context, r *report.Report) error {
	name := func(depth int) string { return fmt.Sprint(depth, " queued") }
	title := fmt.Sprintf("A queue held at one depth, over %d partitions: ", o.partitions)
	speed := report.Metric{Title: title + "effects a second", Peer: name(shallow)}
	cpu := report.Metric{Title: title + "CPU µs an effect, with callers and sink", Decimals: 1}
	r.Aim(cpu, report.Target{Of: name(o.queued), Over: name(shallow), AtMost: 1.25})
	for _, depth := range []int{shallow, o.queued} {
		rates, mib, err := o.holdDepth(ctx, depth)
		if err != nil {
			return err
		}
		for _, rate := range rates {
			r.Add(speed, name(depth), rate.PerSecond)
			r.Add(cpu, name(depth), rate.CPU.Seconds()*1e6)
		}
		r.Add(report.Metric{Title: title + "MiB of live heap and stacks"}, name(depth), mib)
	}
	return nil
}

// holdDepth fills the paused queue, resumes it, and appends one more item for each that reaches the sink.
func (o *options) holdDepth(ctx context.Context, depth int) (rates []measure.Rate, mib float64, err error) {
	open, warm := depth+inFlight, o.operations/10
	total := open + warm + o.Rounds*o.operations
	arrivals := make(chan struct{}, total)
	provider := sink.Watch(total, func() {
		select {
		case arrivals <- struct{}{}:
		default: // only repeats overfill it, and the sink reports those
		}
	})
	defer provider.Close()
	c, err := messages.Setup{Parent: o.Folder, Tenant: "shop", Lineages: o.lineages, Partitions: o.partitions, Settings: deepSettings}.Open(ctx, provider.URL)
	if err != nil {
		return nil, 0, err
	}
	defer func() { err = errors.Join(err, c.Close()) }()
	if err := fill(ctx, c, open); err != nil {
		return nil, 0, err
	}
	mib = measure.Live()
	if _, err := pause(ctx, c, false); err != nil {
		return nil, 0, err
	}

	replace := func(ctx context.Context, n int) error {
		select {
		case <-arrivals:
			return c.Submit(ctx, n)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	if err := measure.Each(ctx, o.callers, open, open+warm, replace); err != nil {
		return nil, 0, err
	}
	for from := open + warm; from < total; from += o.operations {
		rate, err := measure.Time(o.operations, func() error { return measure.Each(ctx, o.callers, from, from+o.operations, replace) })
		if err != nil {
			return nil, 0, err
		}
		rates = append(rates, rate)
	}
	return rates, mib, verifyRest(ctx, c, provider, total)
}

// fill pauses the queue and adds the first so many operations.
func fill(ctx context.Context, c *messages.Contender, count int) error {
	if _, err := pause(ctx, c, true); err != nil {
		return err
	}
	return measure.Each(ctx, 16, 0, min(count, c.Lineages), func(ctx context.Context, first int) error {
		var own []sink.Message
		for n := first; n < count; n += c.Lineages {
			own = append(own, c.Message(n))
		}
		for batch := range slices.Chunk(own, 200) {
			o := tarski.Observation{Kind: "messages.submitted", Payload: map[string]any{"messages": batch}}
			if _, err := c.Runtime.Append(ctx, c.Lineage(first), o); err != nil {
				return err
			}
		}
		return nil
	})
}

// verifyRest requires that each operation is either still queued, or was sent once and has its receipt.
func verifyRest(ctx context.Context, c *messages.Contender, provider *sink.Sink, total int) error {
	if _, err := pause(ctx, c, true); err != nil {
		return err
	}
	if err := c.Drain(ctx, total); err != nil {
		return err
	}
	queued, err := pause(ctx, c, true)
	if err != nil {
		return err
	}
	unsent := 0
	for n := range total {
		if !provider.Has(n) {
			unsent++
		}
	}
	if queued != unsent {
		return fmt.Errorf("%d operations were not sent, but %d are queued", unsent, queued)
	}
	return errors.Join(provider.VerifyNoRepeats(), c.VerifySent(ctx, total, provider.Has))
}

// pause steers the queue as an operator does, and returns its depth.
func pause(ctx context.Context, c *messages.Contender, paused bool) (queued int, err error) {
	const token = "operator"
	request := httptest.NewRequestWithContext(ctx, http.MethodPost, "/v1/work-queues/sink", strings.NewReader(fmt.Sprintf(`{"paused":%t}`, paused)))
	request.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}}
	response := httptest.NewRecorder()
	if c.Runtime.Handler(token).ServeHTTP(response, request); response.Code != http.StatusOK {
		return 0, fmt.Errorf("steering the queue: %s", response.Body)
	}
	var queue struct{ Queued int }
	err = json.Unmarshal(response.Body.Bytes(), &queue)
	return queue.Queued, err
}
