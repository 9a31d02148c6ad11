package tarski

import (
	"context"
	"reflect"
	"time"

	"github.com/tarski/tarski/internal/classify"
	"github.com/tarski/tarski/internal/lineage"
)

// Signal is a named message to a run, with a payload of type T. Signals of one name are kept in
// order until the run waits for them, and each is received once.
type Signal[T any] struct {
	name string
}

// NewSignal returns the signal with that name.
func NewSignal[T any](name string) Signal[T] {
	signals.add(name, reflect.TypeFor[T]())
	return Signal[T]{name: name}
}

// Send delivers the signal, and returns once it is on disk. id, unless empty, makes it safe to send again.
func (s Signal[T]) Send(ctx context.Context, rt *Runtime, run, id string, payload T) error {
	data, err := encodeInput(payload)
	if err == nil {
		fields, _ := classify.OfValue(payload) // a bad tag fails the encoding
		_, err = rt.node.Signal(ctx, run, lineage.Observation{Kind: s.name, Payload: data, ID: id, Fields: fields}, actor)
	}
	return err
}

// Next returns the future of the next such signal. It takes one only if it is waited for and wins.
// A payload from outside that does not fit T gives the error "workflow.signal.invalid".
func (s Signal[T]) Next(f *Flow) *Future[T] {
	return &Future[T]{flow: f, future: f.flow.Signal(s.name), signal: s.name}
}

// Wait suspends the run until the signal comes, or fails with [ErrTimeout]. step names the timer.
func (s Signal[T]) Wait(f *Flow, step string, timeout time.Duration) (payload T, err error) {
	next, timer := s.Next(f), f.After(step, timeout)
	if f.First(next, timer) == 0 {
		timer.Cancel()
		return next.Get()
	}
	if _, err := timer.Get(); err != nil {
		return payload, err
	}
	return payload, ErrTimeout
}
