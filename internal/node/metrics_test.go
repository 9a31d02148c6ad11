package node_test

import (
	"context"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tarski/tarski"
	"github.com/tarski/tarski/internal/journal/memory"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/node"
	"github.com/tarski/tarski/internal/telemetry"
)

// scrape returns each metric under its name, and also under its name and label values. A histogram gives its count.
func (w *world) scrape() map[string]float64 {
	w.t.Helper()
	metrics, err := w.Metrics(w.t.Context())
	w.must(err)
	families, err := metrics.Gather()
	w.must(err)
	values := map[string]float64{}
	for _, family := range families {
		for _, m := range family.GetMetric() {
			name := family.GetName()
			value := m.GetGauge().GetValue() + m.GetCounter().GetValue() + float64(m.GetHistogram().GetSampleCount())
			values[name] += value
			for _, label := range m.GetLabel() {
				name += " " + label.GetValue()
				values[name] += value
			}
		}
	}
	return values
}

func (w *world) expectMetrics(want map[string]float64) {
	w.t.Helper()
	got := w.scrape()
	for name, value := range want {
		if v, exported := got["tarski_"+name]; !exported || v != value {
			w.t.Errorf("%s is %v (exported: %v), want %v", name, v, exported, value)
		}
	}
}

func TestGaugesHoldThroughARestartAndFallWithTheirCauses(t *testing.T) {
	t.Parallel()
	w := startWorld(t, jobs{
		binding: post,
		tables:  "[capabilities.intents.\"intent.remind\"]\ncapability = \"timer.schedule\"",
		rules: `invariant small(name) never job(name, _, rank), rank > 9.
			relation intent.remind(name: text, after: text)
			rule intent.remind(name, "90d") :- job(name, "later", _).`,
	})
	w.provide(func(rw http.ResponseWriter, r request) {
		if r.name == "lost" {
			rw.WriteHeader(http.StatusBadGateway)
		}
	})
	w.observe("timed", job("fine", "later", 0))
	w.pass(time.Hour)
	w.observe("parked", job("lost", "", 0))
	w.observe("held", job("big", "", 10))
	w.pass(time.Minute)
	w.expectMetrics(map[string]float64{
		"observations_total": 3, "admissions_total": 3, "effects_succeeded_total": 1, "effects_failed_total": 0,
		"attempts_total done api": 1, "attempts_total unknown api": 1, "queue_wait_seconds api": 2, "attempt_duration_seconds api": 2,
	})
	troubled := map[string]float64{
		"effects_reconcile_required": 1, "effects_blocked": 0, "holds": 1, "observations_quarantined": 0,
		"oldest_open_effect_age_seconds api": 60, "timer_overdue_seconds": 0, "queue_stalled api": 1, "ready": 1,
	}
	w.expectMetrics(troubled)
	w.restart()
	w.expectMetrics(troubled)

	by := lineage.Operator{Actor: "test"}
	_, err := w.Resolve(t.Context(), "", w.effect("lost").AttemptID, lineage.Resolution{Outcome: "failed", Operator: by})
	w.must(err)
	holds, err := w.Holds(t.Context(), "held")
	w.must(err)
	w.control(node.QueueChange{Paused: new(true)})
	_, err = w.Waive(t.Context(), "held", holds.Holds[0].ID, holds.Holds[0].Token, by)
	w.must(err)
	w.pass(5 * time.Second)
	w.expectMetrics(map[string]float64{
		"effects_reconcile_required": 0, "holds": 0, "effects_failed_total": 1,
		"oldest_open_effect_age_seconds api": 5, "queue_depth api": 1, "queue_paused api": 1,
	})
}

func TestBlockedEffectsAndQuarantinedObservationsAreCounted(t *testing.T) {
	t.Parallel()
	w := startWorld(t, jobs{binding: post, resource: `credential_ref = "TOKEN"`, tables: `[webhooks.jobs]
		verify = "bearer"
		secret_ref = "TOKEN"
		kind = "hooked"
		lineage = "hooks"
		[[mappers]]
		kind = "hooked"
		relation = "worked"
		columns = { name = "name" }`})
	w.submit("a", "b")
	_, err := w.Receive(t.Context(), w.App().Webhooks["jobs"], node.Delivery{Payload: []byte(`{}`)})
	w.must(err)
	w.idle()
	w.restart()
	w.expectMetrics(map[string]float64{"effects_blocked": 2, "observations_quarantined": 1, "holds": 0})
	w.locked(func() { w.env["TOKEN"] = "a-good-token" })
	w.idle()
	w.expectMetrics(map[string]float64{"effects_blocked": 0, "oldest_open_effect_age_seconds api": 0})
}

func TestTheManualAndItsAlertsNameTheMetricsThatAreExported(t *testing.T) {
	t.Parallel()
	w := startWorld(t, jobs{binding: post})
	exported, names := w.scrape(), regexp.MustCompile(`tarski_\w+`)
	manual, err := os.ReadFile("../../docs/monitoring.md")
	w.must(err)
	alerts, err := os.ReadFile("../../docs/alerts.yml")
	w.must(err)
	for _, name := range names.FindAllString(string(manual)+string(alerts), -1) {
		if _, is := exported[name]; !is {
			t.Errorf("%s is not exported", name)
		}
	}
	for name := range exported {
		if name = names.FindString(name); !strings.Contains(string(manual), "`"+name) {
			t.Errorf("the manual lacks %s", name)
		}
	}
}

func TestAQueuesSeriesCountsEachAttemptOnce(t *testing.T) {
	echo := tarski.NewTool("echo", func(_ context.Context, in int) (int, error) { return in, nil }, tarski.Declaration{Queue: "api"})
	flow := tarski.NewWorkflow("flow", func(f *tarski.Flow, in int) (int, error) { return echo.Execute(f, "step", in) })
	withRuns(t, memory.New(), node.Definitions[tarski.Definition](echo, flow), func(w *world) {
		synctest.Wait()
		w.run("flow", "run", "1")
		sleep(3 * telemetry.Step)
		series, err := w.QueueSeries(w.t.Context(), []string{"api"})
		w.must(err)
		finished := 0
		for _, s := range series["api"] {
			finished += s.Finished
		}
		if finished != 1 || len(series["api"]) != 4 {
			w.t.Errorf("the series has %d attempts: %v", finished, series)
		}
	})
}
