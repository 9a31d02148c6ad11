package telemetry

import (
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"

	"github.com/tarski/tarski/internal/queue"
)

// A series has a sample at each multiple of Step, and goes back as far as Window.
const (
	Step   = 2 * time.Second
	Window = time.Hour
)

// Sample is a queue at one time, and in the Step before.
type Sample struct {
	Time             time.Time
	Queued, InFlight int
	// Finished counts the attempts that ended.
	Finished int
	// The quantiles are estimated as Prometheus would, and are 0 if no attempt started, or ended.
	WaitP50, WaitP99, AttemptP50, AttemptP99 time.Duration
}

type series struct {
	mu sync.Mutex
	// samples leaves out those that are all zero.
	samples []Sample
	// waits and durations are the histograms at the last sample.
	waits, durations counts
}

// Sample extends the series of each queue.
func (m *Metrics) Sample(at time.Time, queues []queue.Status) {
	for _, status := range queues {
		m.Queue(status.Name)
	}
	m.queues.Range(func(name, q any) bool {
		s := Sample{Time: at}
		if i := slices.IndexFunc(queues, func(s queue.Status) bool { return s.Name == name }); i >= 0 {
			s.Queued, s.InFlight = queues[i].Queued, queues[i].InFlight
		}
		q.(*Queue).sample(s)
		return true
	})
}

func (q *Queue) sample(s Sample) {
	r := &q.series
	r.mu.Lock()
	defer r.mu.Unlock()
	waits, durations := r.waits.advance(q.wait), r.durations.advance(q.duration)
	s.Finished = int(durations[len(seconds)])
	s.WaitP50, s.WaitP99, s.AttemptP50, s.AttemptP99 = waits.quantile(.5), waits.quantile(.99), durations.quantile(.5), durations.quantile(.99)
	if s != (Sample{Time: s.Time}) {
		r.samples = append(r.samples, s)
	}
	for len(r.samples) > int(Window/Step) {
		r.samples = r.samples[1:]
	}
}

// Samples returns those of a queue's samples that are not all zero.
func (m *Metrics) Samples(name string) []Sample {
	q, known := m.queues.Load(name)
	if !known {
		return nil
	}
	r := &q.(*Queue).series
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.samples)
}

// Merge makes one even series, which ends at last, of the samples of any number of nodes. Counts add
// up, and a quantile is that of the slowest node.
func Merge(first, last time.Time, samples []Sample) []Sample {
	merged := make([]Sample, max(min(last.Sub(first)+Step, Window)/Step, 0))
	for i := range merged {
		merged[i].Time = last.Add(-Step * time.Duration(len(merged)-1-i))
	}
	for _, s := range samples {
		if i := len(merged) - 1 - int(last.Sub(s.Time)/Step); i >= 0 && i < len(merged) {
			m := &merged[i]
			m.Queued, m.InFlight, m.Finished = m.Queued+s.Queued, m.InFlight+s.InFlight, m.Finished+s.Finished
			m.WaitP50, m.WaitP99 = max(m.WaitP50, s.WaitP50), max(m.WaitP99, s.WaitP99)
			m.AttemptP50, m.AttemptP99 = max(m.AttemptP50, s.AttemptP50), max(m.AttemptP99, s.AttemptP99)
		}
	}
	return merged
}

// counts has the cumulative count at each bound of seconds, and then the total.
type counts [len(seconds) + 1]uint64

// advance brings c up to a histogram, and returns what was added.
func (c *counts) advance(h prometheus.Histogram) (added counts) {
	var read dto.Metric
	_ = h.Write(&read) // a histogram always can
	before := *c
	for i, bucket := range read.GetHistogram().GetBucket() {
		c[i] = bucket.GetCumulativeCount()
	}
	c[len(seconds)] = read.GetHistogram().GetSampleCount()
	for i := range c {
		added[i] = c[i] - before[i]
	}
	return added
}

func (c *counts) quantile(q float64) time.Duration {
	rank := q * float64(c[len(seconds)])
	if rank == 0 {
		return 0
	}
	var lower, below float64
	for i, upper := range seconds {
		if within := float64(c[i]); within >= rank {
			lower += (upper - lower) * (rank - below) / (within - below)
			break
		}
		lower, below = upper, float64(c[i])
	}
	return time.Duration(lower * float64(time.Second))
}
