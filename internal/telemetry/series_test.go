package telemetry_test

import (
	"context"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/queue"
	"github.com/tarski/tarski/internal/telemetry"
)

func at(step int) time.Time { return time.Unix(1e9, 0).Add(time.Duration(step) * telemetry.Step) }

func TestASampleCoversOnlyItsOwnStep(t *testing.T) {
	m, done := telemetry.NewMetrics(), &effect.Result{Outcome: effect.Done}
	for range 100 {
		m.Queue("q").Ended(done, 70*time.Millisecond)
	}
	m.Sample(at(0), []queue.Status{{Name: "q", Queued: 3, InFlight: 2}})
	m.Sample(at(1), nil)
	m.Queue("q").Started(24 * time.Hour)
	m.Sample(at(2), nil)
	other := telemetry.Sample{Time: at(0), Queued: 1, Finished: 5, AttemptP50: time.Millisecond, AttemptP99: time.Second}
	want := []telemetry.Sample{
		{Time: at(0), Queued: 4, InFlight: 2, Finished: 105, AttemptP50: 75 * time.Millisecond, AttemptP99: time.Second},
		{Time: at(1)},
		{Time: at(2), WaitP50: 6 * time.Hour, WaitP99: 6 * time.Hour},
	}
	near := cmp.Comparer(func(a, b time.Duration) bool { return (a - b).Abs() < time.Microsecond })
	if diff := cmp.Diff(want, telemetry.Merge(at(0), at(2), append(m.Samples("q"), other)), near); diff != "" {
		t.Error(diff)
	}
}

func TestASeriesKeepsOnlyItsWindow(t *testing.T) {
	const steps = int(telemetry.Window / telemetry.Step)
	m := telemetry.NewMetrics()
	for i := range 2 * steps {
		m.Sample(at(i), []queue.Status{{Name: "q", Queued: i}})
	}
	kept := m.Samples("q")
	if merged := telemetry.Merge(at(0), at(2*steps-1), kept); len(kept) != steps || len(merged) != steps || merged[0].Queued != steps {
		t.Errorf("%d are kept and %d merged, from %+v", len(kept), len(merged), merged[0])
	}
}

func TestMeasuringWithoutTracesAllocatesNothing(t *testing.T) {
	var off *telemetry.Tracer
	m, call, result := telemetry.NewMetrics(), new(effect.Call), &effect.Result{Outcome: effect.Done}
	name := string([]byte("payments"))
	m.Queue(name)
	allocations := testing.AllocsPerRun(100, func() {
		off.Turn(telemetry.Turn{Began: off.Now()}).End(nil)
		_, span := off.Attempt(context.Background(), call, telemetry.Wait{})
		m.Queue(name).Started(time.Millisecond)
		m.Queue(name).Ended(result, time.Millisecond)
		span.Conclude(result)
		m.Committed(1, 100, time.Millisecond, false)
	})
	if allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}
