package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/tarski/tarski"
	"github.com/tarski/tarski/bench/internal/measure"
	"github.com/tarski/tarski/bench/internal/messages"
	"github.com/tarski/tarski/bench/internal/sink"
)

// parked is how many further lineages have a parked attempt, so that the lists of what needs an
// operator have something to find. Their names sort last.
const parked = 10

// store is an app with its default store.
type store struct {
	app      string
	lineages int
}

// ensure makes the store unless it is there. Only a finished one is given its name.
func (s store) ensure(ctx context.Context, out io.Writer) error {
	if _, err := os.Stat(s.app); err == nil {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(s.app), 0o700); err != nil {
		return err
	}
	began, provider := time.Now(), sink.Start(s.lineages/2)
	defer provider.Close()
	setup := messages.Setup{Parent: filepath.Dir(s.app)}
	folder, err := setup.Write(provider.URL)
	if err != nil {
		return err
	}
	if err := errors.Join(s.fill(ctx, folder), provider.Verify()); err != nil {
		return errors.Join(err, os.RemoveAll(folder))
	}
	fmt.Fprintf(out, "made the store in %.0f s\n", time.Since(began).Seconds())
	return os.Rename(folder, s.app)
}

// fill has half the lineages post a message by rule and map its receipt, and half run a workflow of one step.
func (s store) fill(ctx context.Context, folder string) (err error) {
	double := tarski.NewTool("double", func(_ context.Context, n int) (int, error) { return 2 * n, nil }, tarski.Declaration{})
	lose := tarski.NewTool("lose", func(context.Context, int) (int, error) { return 0, errors.New("the answer was lost") }, tarski.Declaration{})
	doubling := tarski.NewWorkflow("doubling", func(f *tarski.Flow, n int) (int, error) { return double.Execute(f, "double", n) })
	losing := tarski.NewWorkflow("losing", func(f *tarski.Flow, n int) (int, error) { return lose.Execute(f, "lose", n) })
	rt, err := tarski.Open(ctx, tarski.Config{App: folder, Register: []tarski.Definition{double, lose, doubling, losing}, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, rt.Close()) }()
	orders := &messages.Contender{Runtime: rt}
	err = measure.Each(ctx, 256, 0, s.lineages, func(ctx context.Context, i int) error {
		n := i / 2
		if i%2 == 1 {
			return orders.Submit(ctx, n)
		}
		// Names interleave, so that any page of the store has both kinds.
		got, err := doubling.Run(ctx, rt, orders.Lineage(n)+"-run", n)
		if err == nil && got != 2*n {
			return fmt.Errorf("run %d gave %d", n, got)
		}
		return err
	})
	for n := 0; n < parked && err == nil; n++ {
		if _, stuck := losing.Run(ctx, rt, fmt.Sprint("stuck-", n), n); tarski.ErrorCode(stuck) != "effect.reconcile_required" {
			err = fmt.Errorf("a run that should have parked gave: %w", stuck)
		}
	}
	return errors.Join(err, rt.Idle(ctx))
}
