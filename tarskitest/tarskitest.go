// Package tarskitest runs workflows and apps in tests: on the real runtime, with a clock that the
// test moves and no disk.
package tarskitest

import (
	"log/slog"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tarski/tarski"
)

// Start is the time at which every test's clock begins.
var Start = time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC)

// Runtime is a runtime that lasts as long as a test.
type Runtime struct {
	*tarski.Runtime
	t       testing.TB
	elapsed atomic.Int64
}

// Open opens a runtime in memory, on a clock that stands still. To stand in for a tool, register
// another of the same name: workflows reach the registered one.
func Open(t testing.TB, c tarski.Config) *Runtime {
	t.Helper()
	rt := &Runtime{t: t}
	c.Store, c.Now = tarski.InMemory, rt.Now
	if c.Logger == nil {
		c.Logger = slog.New(slog.NewTextHandler(t.Output(), nil))
	}
	var err error
	if rt.Runtime, err = tarski.Open(t.Context(), c); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := rt.Close(); err != nil {
			t.Error(err)
		}
	})
	return rt
}

// Now returns the time on the test's clock.
func (rt *Runtime) Now() time.Time { return Start.Add(time.Duration(rt.elapsed.Load())) }

// Advance lets d go by. Each timer and retry on the way happens at its own time, and Advance
// returns once all that they cause is done.
func (rt *Runtime) Advance(d time.Duration) {
	rt.t.Helper()
	for end := rt.Now().Add(d); ; {
		if err := rt.Idle(rt.t.Context()); err != nil {
			rt.t.Fatal(err)
		}
		if !rt.Now().Before(end) {
			return
		}
		next := rt.NextDue()
		if next.IsZero() || next.After(end) {
			next = end
		}
		rt.elapsed.Store(int64(next.Sub(Start)))
	}
}
