package sim

import (
	"fmt"
	"hash/fnv"
	"slices"
	"time"
)

// trace is what happened, in order. Events are put into words only if someone will read them.
type trace struct {
	events []event
	// fault is how many there were at the first violation.
	fault int
}

type event struct {
	at     time.Duration
	format string
	args   []any
}

func (e event) String() string {
	return fmt.Sprintf("%11.6f ", e.at.Seconds()) + fmt.Sprintf(e.format, e.args...)
}

// note adds an event. Its arguments must not change afterwards.
func (w *world) note(format string, args ...any) {
	if !w.over {
		w.trace.events = append(w.trace.events, event{w.clock.elapsed(), format, args})
	}
}

// violate notes that a checker has seen a promise broken.
func (w *world) violate(checker, format string, args ...any) {
	if w.over || slices.ContainsFunc(w.Violations, func(v Violation) bool { return v.Checker == checker }) {
		return
	}
	detail := fmt.Sprintf(format, args...)
	if w.note("VIOLATION of %s: %s", checker, detail); w.Violations == nil {
		w.trace.fault = len(w.trace.events)
	}
	w.Violations = append(w.Violations, Violation{checker, detail})
}

const lastEvents = 40

func (w *world) report() {
	shown := w.trace.events[max(w.trace.fault-lastEvents, 0):w.trace.fault]
	if w.Runs = 1; w.Whole {
		shown = w.trace.events
	}
	for _, e := range shown {
		w.Events = append(w.Events, e.String())
	}
	if w.Digest {
		sum := fnv.New64a()
		for _, e := range w.trace.events {
			_, _ = fmt.Fprintln(sum, int64(e.at), e) // a hash takes all
		}
		w.Sum = sum.Sum64()
	}
}
