// Package telemetry owns what a node tells of itself: Prometheus metrics, the series behind the
// console's plots, and OpenTelemetry traces. It is given measurements and records. It reads no store,
// and nothing that it does can change what is written or sent.
package telemetry

import (
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"

	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/record"
)

// seconds are the bounds of every latency histogram. A queue's wait can be hours.
var seconds = [...]float64{.0001, .00025, .0005, .001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30, 60, 120, 300, 900, 3600, 21600}

// Metrics counts what one node does. It is safe for concurrent use.
type Metrics struct {
	registry *prometheus.Registry

	observations, admissions, succeeded, failed, commitFailures prometheus.Counter
	commitTime, commitBytes, commitLineages                     prometheus.Histogram
	attempts                                                    *prometheus.CounterVec
	waits, durations                                            *prometheus.HistogramVec

	// queues maps a name to its *Queue.
	queues sync.Map
}

// NewMetrics returns metrics with a registry of their own, so that a program's own are left alone.
func NewMetrics() *Metrics {
	m := &Metrics{registry: prometheus.NewRegistry()}
	counter := func(name, help string) prometheus.Counter {
		return register(m, prometheus.NewCounter(prometheus.CounterOpts{Name: name, Help: help}))
	}
	histogram := func(name, help string, buckets []float64, labels ...string) *prometheus.HistogramVec {
		return register(m, prometheus.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: buckets}, labels))
	}
	plain := func(name, help string, buckets []float64) prometheus.Histogram {
		return register(m, prometheus.NewHistogram(prometheus.HistogramOpts{Name: name, Help: help, Buckets: buckets}))
	}
	m.observations = counter("tarski_observations_total", "Observations recorded, other than receipts.")
	m.admissions = counter("tarski_admissions_total", "Effects admitted.")
	m.succeeded = counter("tarski_effects_succeeded_total", "Effects that succeeded.")
	m.failed = counter("tarski_effects_failed_total", "Effects that failed, other than by being cancelled.")
	m.commitFailures = counter("tarski_commit_failures_total", "Group commits that failed.")
	m.commitTime = plain("tarski_commit_duration_seconds", "Time taken by a group commit.", seconds[:])
	m.commitBytes = plain("tarski_commit_size_bytes", "Bytes in a group commit.", prometheus.ExponentialBuckets(256, 4, 10))
	m.commitLineages = plain("tarski_commit_lineages", "Lineages in a group commit.", prometheus.ExponentialBuckets(1, 4, 7))
	m.waits = histogram("tarski_queue_wait_seconds", "Time from when an attempt was due until it started.", seconds[:], "queue")
	m.durations = histogram("tarski_attempt_duration_seconds", "Time taken by an attempt.", seconds[:], "queue")
	m.attempts = register(m, prometheus.NewCounterVec(prometheus.CounterOpts{Name: "tarski_attempts_total", Help: "Attempts made, by outcome."}, []string{"queue", "outcome"}))
	return m
}

func register[C prometheus.Collector](m *Metrics, c C) C {
	m.registry.MustRegister(c)
	return c
}

// process is made at the first scrape, so that a short command does not pay for it.
var process = sync.OnceValue(func() prometheus.Gatherer {
	r := prometheus.NewRegistry()
	r.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return r
})

// Recorded counts records that are on disk.
func (m *Metrics) Recorded(records []*record.Record) {
	for _, r := range records {
		var status *record.Status
		switch {
		case r.Admission != nil:
			m.admissions.Inc()
			status = &r.Admission.Status
		case r.Transition == nil && r.Payload != nil && r.Kind != record.KindControl:
			m.observations.Inc()
		case r.Transition != nil && r.Kind != record.KindConflict && r.Kind != record.KindCancelled:
			status = &r.Transition.Status
		}
		switch {
		case status == nil:
		case status.State == record.Succeeded:
			m.succeeded.Inc()
		case status.State == record.Failed:
			m.failed.Inc()
		}
	}
}

// Committed notes one group commit.
func (m *Metrics) Committed(lineages, bytes int, took time.Duration, failed bool) {
	m.commitTime.Observe(took.Seconds())
	m.commitBytes.Observe(float64(bytes))
	m.commitLineages.Observe(float64(lineages))
	if failed {
		m.commitFailures.Inc()
	}
}

// Queue measures the attempts of one work queue.
type Queue struct {
	wait, duration prometheus.Histogram
	outcomes       map[effect.Outcome]prometheus.Counter
	series         series
}

// pending stands for the outcome of an attempt whose work goes on elsewhere, which is no cause for alarm.
const pending effect.Outcome = "pending"

// Queue returns the measurements of a queue. They are exported, as zeros, from the first call.
func (m *Metrics) Queue(name string) *Queue {
	q, known := m.queues.Load(name)
	if !known {
		fresh := &Queue{
			wait: m.waits.WithLabelValues(name).(prometheus.Histogram), duration: m.durations.WithLabelValues(name).(prometheus.Histogram),
			outcomes: map[effect.Outcome]prometheus.Counter{},
		}
		for _, outcome := range []effect.Outcome{effect.Done, effect.Refused, effect.NotTaken, effect.Unknown, pending} {
			fresh.outcomes[outcome] = m.attempts.WithLabelValues(name, string(outcome))
		}
		q, _ = m.queues.LoadOrStore(name, fresh)
	}
	return q.(*Queue)
}

// Started notes how long an attempt waited.
func (q *Queue) Started(waited time.Duration) { q.wait.Observe(max(waited, 0).Seconds()) }

// Ended notes how an attempt ended.
func (q *Queue) Ended(result *effect.Result, took time.Duration) {
	q.duration.Observe(took.Seconds())
	if count := q.outcomes[outcomeOf(result)]; count != nil { // middleware may have made one up
		count.Inc()
	}
}

func outcomeOf(result *effect.Result) effect.Outcome {
	if result.Pending || result.Accepted != nil {
		return pending
	}
	return result.Outcome
}
