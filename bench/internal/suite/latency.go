package suite

import (
	"context"
	"time"

	"github.com/tarski/tarski/bench/internal/measure"
	"github.com/tarski/tarski/bench/internal/report"
)

// spacing outlasts River's fetch cooldown, so that each submit finds every contender at rest.
const spacing = 5 * time.Millisecond

// Latency adds a contender's time from submit to wire, at both paces. The targets are for its p50.
func Latency(ctx context.Context, r *report.Report, contender string, start measure.Starter, operations int, targets ...report.Target) error {
	for _, pace := range []struct {
		name       string
		pause      time.Duration
		operations int
	}{
		{"back to back", 0, 4 * operations}, // or the trial would be over in a tenth of a second
		{spacing.String() + " apart", spacing, operations},
	} {
		took, err := measure.Latency(ctx, start, pace.operations, pace.pause)
		if err != nil {
			return err
		}
		title := "Submit to wire, one at a time, " + pace.name
		p50 := report.Metric{Title: title + ": p50 ms", Decimals: 3}
		r.Add(p50, contender, took.P50.Seconds()*1e3)
		r.Aim(p50, targets...)
		r.Add(report.Metric{Title: title + ": p99 ms", Decimals: 3}, contender, took.P99.Seconds()*1e3)
	}
	return nil
}
