package main

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/tarski/tarski/bench/internal/everything"
	"github.com/tarski/tarski/bench/internal/measure"
	"github.com/tarski/tarski/bench/internal/sink"
)

// way is an interface. A method is errors.ErrUnsupported if the interface has no such thing.
type way interface {
	// observe records messages 0 to n-1 as observations of a kind.
	observe(ctx context.Context, kind string, n int) error
	// count reads all of a relation.
	count(ctx context.Context, relation string) (int, error)
	why(ctx context.Context, fact string) (string, error)
	call(ctx context.Context, tool string, n int) (int, error)
	run(ctx context.Context, n int) (int, error)
	// blob stores content, and reads it back.
	blob(ctx context.Context, content []byte) ([]byte, error)
}

type feature struct {
	name, unit string
	// scale is its small size, as a multiple of the flag's.
	scale float64
	// posts is how many messages an item must bring to the sink.
	posts int
	// processEach is true if the command line takes a process for each item. It is then given fewer.
	processEach bool
	// prepare returns what is to be timed.
	prepare func(ctx context.Context, b bench, n int) (func() error, error)
	check   func(ctx context.Context, b bench, n int) error
}

const noteKind = "note.taken"

var features = []feature{
	caused("effects", "message.submitted", "delivered", 1),
	caused("timers", "reminder.set", "reminded", 0),
	caused("models", "question.asked", "proposal.answer", 0),
	caused("rules", noteKind, "unanswered", 0),
	{name: "facts", unit: "a row read", scale: 5, prepare: amongNotes(func(ctx context.Context, b bench, n int) error {
		return hasRows(ctx, b, "unanswered", n)
	})},
	{name: "why", unit: "an observation in the log, for one proof", scale: 5, prepare: amongNotes(proveLast)},
	asked("ambient", 0, func(ctx context.Context, w way, n int) (int, error) { return w.call(ctx, "echo", n) }),
	asked("journaled", 1, func(ctx context.Context, w way, n int) (int, error) { return w.call(ctx, "post", n) }),
	asked("workflows", everything.Steps, func(ctx context.Context, w way, n int) (int, error) { return w.run(ctx, n) }),
	{name: "blobs", unit: "a KiB, in and out", scale: 0.5, prepare: roundTrip},
}

// caused is a feature in which each observation must end as a row of a relation.
func caused(name, kind, relation string, posts int) feature {
	return feature{
		name: name, unit: "an observation, until all that it causes is on disk", scale: 1, posts: posts,
		prepare: func(ctx context.Context, b bench, n int) (func() error, error) {
			return func() error {
				if err := b.observe(ctx, kind, n); err != nil {
					return err
				}
				for {
					if err := b.runtime.Idle(ctx); err != nil || b.runtime.NextDue().IsZero() {
						return err
					}
				}
			}, nil
		},
		check: func(ctx context.Context, b bench, n int) error { return hasRows(ctx, b.direct, relation, n) },
	}
}

// asked is a feature in which each caller waits for its own number.
func asked(name string, posts int, ask func(context.Context, way, int) (int, error)) feature {
	return feature{name: name, unit: "a call", scale: 1, posts: posts, processEach: true, prepare: func(ctx context.Context, b bench, n int) (func() error, error) {
		return func() error {
			return measure.Each(ctx, b.callers, 0, n, func(ctx context.Context, i int) error {
				want := i * max(1, posts)
				got, err := ask(ctx, b, want)
				if err == nil && got != want {
					return fmt.Errorf("%d was answered with %d", want, got)
				}
				return err
			})
		}, nil
	}}
}

func amongNotes(read func(context.Context, bench, int) error) func(context.Context, bench, int) (func() error, error) {
	return func(ctx context.Context, b bench, n int) (func() error, error) {
		writer := b.direct
		if _, owned := b.way.(overMCP); owned { // the kind then enters through its tool alone
			writer = b.way
		}
		return func() error { return read(ctx, b, n) }, writer.observe(ctx, noteKind, n)
	}
}

func hasRows(ctx context.Context, w way, relation string, want int) error {
	got, err := w.count(ctx, relation)
	if err == nil && got != want {
		return fmt.Errorf("%s has %d rows, not %d", relation, got, want)
	}
	return err
}

func proveLast(ctx context.Context, b bench, n int) error {
	m := sink.NewMessage(n - 1)
	proof, err := b.why(ctx, fmt.Sprintf("unanswered(%q, %q)", m.ID, m.Pad))
	if err == nil && !strings.Contains(proof, noteKind) {
		return fmt.Errorf("the proof does not reach the observation: %s", proof)
	}
	return err
}

// roundTrip uses letters, since a tool's input is JSON.
func roundTrip(ctx context.Context, b bench, kib int) (func() error, error) {
	content := make([]byte, kib<<10)
	for i := range content {
		content[i] = 'a' + byte(rand.N(26))
	}
	return func() error {
		got, err := b.blob(ctx, content)
		if err == nil && !bytes.Equal(got, content) {
			return fmt.Errorf("%d bytes went in, and %d others came out", len(content), len(got))
		}
		return err
	}, nil
}
