package telemetry

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/queue"
	"github.com/tarski/tarski/internal/version"
)

// State is a node at one moment. It covers only the lineages that the node owns.
type State struct {
	Now time.Time
	// App is the app's digest.
	App                  string
	Restoring            bool
	Ready                bool
	Troubles             lineage.Troubles
	Resident, Unreadable int
	Queues               []queue.Status
	// Oldest has, by queue, when its oldest open effect was admitted.
	Oldest map[string]time.Time
	// NextWake is when the earliest timer or deadline is due, or zero.
	NextWake time.Time
}

// Gatherer returns all the metrics, with the gauges of one moment.
func (m *Metrics) Gatherer(s State) prometheus.Gatherer {
	for _, q := range s.Queues {
		m.Queue(q.Name)
	}
	gauges := prometheus.NewRegistry()
	gauges.MustRegister(prometheus.CollectorFunc(s.collect))
	return prometheus.Gatherers{m.registry, gauges, process()}
}

func (s *State) collect(out chan<- prometheus.Metric) {
	gauge := func(name, help string, value float64, labels prometheus.Labels) {
		out <- prometheus.MustNewConstMetric(prometheus.NewDesc(name, help, nil, labels), prometheus.GaugeValue, value)
	}
	gauge("tarski_build_info", "The version of Tarski, and the digest of the app.", 1, prometheus.Labels{"version": version.Current().Version, "app": s.App})
	gauge("tarski_ready", "1 if the node can take work.", oneIf(s.Ready), nil)
	gauge("tarski_restore_pending", "1 while a restore waits for an operator to end it.", oneIf(s.Restoring), nil)
	gauge("tarski_effects_reconcile_required", "Effects that are parked until an operator says whether they happened.", float64(s.Troubles.Parked), nil)
	gauge("tarski_effects_blocked", "Effects that are blocked, by a full queue too.", float64(s.Troubles.Blocked), nil)
	gauge("tarski_holds", "Holds in force.", float64(s.Troubles.Held), nil)
	gauge("tarski_observations_quarantined", "Observations that are stored without rows, and not waived.", float64(s.Troubles.Quarantined), nil)
	gauge("tarski_lineages_resident", "Lineages in memory.", float64(s.Resident), nil)
	gauge("tarski_lineages_unreadable", "Lineages that could not be loaded.", float64(s.Unreadable), nil)
	gauge("tarski_timer_overdue_seconds", "How late the earliest timer or deadline is.", s.since(s.NextWake), nil)
	for _, q := range s.Queues {
		labels := prometheus.Labels{"queue": q.Name}
		gauge("tarski_oldest_open_effect_age_seconds", "Time since the queue's oldest open effect was admitted.", s.since(s.Oldest[q.Name]), labels)
		gauge("tarski_queue_depth", "Effects that wait for their turn or their retry.", float64(q.Queued), labels)
		gauge("tarski_queue_in_flight", "Attempts in flight.", float64(q.InFlight), labels)
		gauge("tarski_queue_saturated", "Effects that are blocked until the queue has room.", float64(q.Saturated), labels)
		gauge("tarski_queue_stalled", "Effects that are parked, held or otherwise blocked.", float64(q.Stalled), labels)
		gauge("tarski_queue_paused", "1 if an operator has paused the queue.", oneIf(q.Paused), labels)
	}
}

func (s *State) since(t time.Time) float64 {
	if t.IsZero() {
		return 0
	}
	return max(s.Now.Sub(t), 0).Seconds()
}

func oneIf(b bool) float64 {
	if b {
		return 1
	}
	return 0
}
