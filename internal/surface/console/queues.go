package console

import (
	"strconv"
	"time"

	"github.com/tarski/tarski/internal/node"
	"github.com/tarski/tarski/internal/queue"
	"github.com/tarski/tarski/internal/surface/console/draw"
)

type queueRow struct {
	queue.Status
	// Depth has no lines past the first queues.
	Depth draw.Plot
}

func showQueues(v *visit) (any, error) {
	const plotted = 24
	all, err := v.Node.Queues(v.ctx())
	if err != nil {
		return nil, err
	}
	var names []string
	for _, status := range all[:min(len(all), plotted)] {
		names = append(names, status.Name)
	}
	series, err := v.Node.QueueSeries(v.ctx(), names)
	rows := make([]queueRow, len(all))
	for i, status := range all {
		rows[i] = queueRow{status, depth(latest(series[status.Name], 5*time.Minute))}
	}
	return struct{ Queues []queueRow }{rows}, err
}

type queuePage struct {
	queue.Status
	Waiting []queue.Waiting
	Minutes uint64
	Plots   []draw.Plot
}

func showQueue(v *visit) (_ any, err error) {
	var page queuePage
	if page.Status, err = v.Node.Queue(v.ctx(), v.Query("name")); err != nil {
		return nil, err
	}
	if page.Waiting, err = v.Node.Waiting(v.ctx(), page.Name, pageSize/2); err != nil {
		return nil, err
	}
	if page.Minutes, err = v.number("minutes"); err != nil {
		return nil, err
	}
	page.Minutes = min(max(page.Minutes, 5), 60)
	series, err := v.Node.QueueSeries(v.ctx(), []string{page.Name})
	samples := latest(series[page.Name], time.Duration(page.Minutes)*time.Minute)
	page.Plots = []draw.Plot{
		depth(samples),
		plot("Attempts ended", draw.Count, samples, line{"every 2 s", func(s node.QueueSample) float64 { return float64(s.Finished) }}),
		plot("Wait before an attempt", draw.Seconds, samples,
			line{"median", func(s node.QueueSample) float64 { return s.WaitP50.Seconds() }},
			line{"99th percentile", func(s node.QueueSample) float64 { return s.WaitP99.Seconds() }}),
		plot("Length of an attempt", draw.Seconds, samples,
			line{"median", func(s node.QueueSample) float64 { return s.AttemptP50.Seconds() }},
			line{"99th percentile", func(s node.QueueSample) float64 { return s.AttemptP99.Seconds() }}),
	}
	return page, err
}

func latest(samples []node.QueueSample, window time.Duration) []node.QueueSample {
	for len(samples) > 0 && samples[len(samples)-1].Time.Sub(samples[0].Time) > window {
		samples = samples[1:]
	}
	return samples
}

type line struct {
	name string
	of   func(node.QueueSample) float64
}

func depth(samples []node.QueueSample) draw.Plot {
	return plot("Depth", draw.Count, samples,
		line{"queued", func(s node.QueueSample) float64 { return float64(s.Queued) }},
		line{"in flight", func(s node.QueueSample) float64 { return float64(s.InFlight) }})
}

func plot(title string, unit draw.Unit, samples []node.QueueSample, lines ...line) draw.Plot {
	times, all := make([]time.Time, len(samples)), make([]draw.Series, len(lines))
	for i, s := range samples {
		times[i] = s.Time
	}
	for i, l := range lines {
		all[i].Name = l.name
		for _, s := range samples {
			all[i].Values = append(all[i].Values, l.of(s))
		}
	}
	return draw.NewPlot(title, unit, times, all)
}

func controlQueue(v *visit) (said string, err error) {
	var change node.QueueChange
	switch do := v.field("do"); {
	case do == "pause":
		change.Paused, said = new(true), "The queue is paused. Attempts in flight run to their end."
	case do == "resume":
		change.Paused, said = new(false), "The queue is running."
	case v.field("reset") != "":
		change.Concurrency, change.Rate, said = new(0), new(""), "The queue has its declared limits again."
	default:
		if change, err = limits(v); err != nil {
			return "", err
		}
		said = "The limits are set."
	}
	_, err = v.Node.ControlQueue(v.ctx(), v.Query("name"), change, v.operator())
	return said, err
}

// limits leaves as it is what the form leaves blank.
func limits(v *visit) (change node.QueueChange, err error) {
	if text := v.field("concurrency"); text != "" {
		n, err := strconv.Atoi(text)
		if err != nil || n < 1 {
			return change, invalid("the concurrency is %.40q, and must be a whole number from 1", text)
		}
		change.Concurrency = &n
	}
	if rate := v.field("rate"); rate != "" {
		change.Rate = &rate
	}
	if change == (node.QueueChange{}) {
		return change, invalid("give a concurrency, a rate or both")
	}
	return change, nil
}
