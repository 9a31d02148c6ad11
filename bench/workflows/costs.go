package main

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"time"

	"github.com/tarski/tarski"
	"github.com/tarski/tarski/bench/internal/measure"
	"github.com/tarski/tarski/bench/internal/report"
	"github.com/tarski/tarski/bench/internal/sink"
)

var resume = tarski.NewSignal[int]("resume")

func (o *options) compareLengths(ctx context.Context, r *report.Report) error {
	name := func(steps int) string { return fmt.Sprint(steps, " steps") }
	short := max(1, o.long/10)
	for _, steps := range []int{short, o.long} {
		add := func(title string, took time.Duration) {
			r.Add(report.Metric{Title: title + ": ms", Decimals: 1}, name(steps), took.Seconds()*1e3)
			each := report.Metric{Title: title + ": µs a step", Decimals: 1}
			r.Add(each, name(steps), took.Seconds()*1e6/float64(steps))
			r.Aim(each, report.Target{Of: name(o.long), Over: name(short), AtMost: 1.5})
		}
		ran, recovered, err := o.runLong(ctx, steps)
		if err != nil {
			return err
		}
		add("Running one long workflow", ran)
		add("Recovering it, from opening the store to its result", recovered)
	}
	return nil
}

// runLong times a workflow up to a wait after its last step, and then from a restart to its end.
func (o *options) runLong(ctx context.Context, steps int) (ran, recovered time.Duration, err error) {
	provider := sink.Start(steps)
	defer provider.Close()
	j := job{steps: steps, url: provider.URL, client: sink.Client(1)}
	post, body := j.onTarski()
	long := tarski.NewWorkflow("long", func(f *tarski.Flow, n int) (int, error) {
		sum, err := body(f, n)
		if err == nil {
			_, err = resume.Next(f).Get()
		}
		return sum, err
	})
	s, err := o.openStore(ctx, post, long)
	if err != nil {
		return 0, 0, err
	}
	defer func() { err = errors.Join(err, s.Close()) }()

	began := time.Now()
	err = errors.Join(long.Start(ctx, s.Runtime, runName(0), 0), s.Idle(ctx))
	ran = time.Since(began)
	if err := errors.Join(err, provider.Verify(), s.Runtime.Close()); err != nil {
		return 0, 0, err
	}
	runtime.GC()
	began = time.Now()
	if err := errors.Join(s.open(ctx), resume.Send(ctx, s.Runtime, runName(0), "", 0)); err != nil {
		return 0, 0, err
	}
	got, err := long.Result(ctx, s.Runtime, runName(0))
	return ran, time.Since(began), errors.Join(j.check(0, got, err), provider.Verify())
}

// suspend leaves workflows waiting for a signal, with a deadline, and then wakes one in a hundred.
func (o *options) suspend(ctx context.Context, r *report.Report) (err error) {
	waiting := tarski.NewWorkflow("waiting", func(f *tarski.Flow, n int) (int, error) {
		sent, err := resume.Wait(f, "deadline", 24*time.Hour)
		return n + sent, err
	})
	s, err := o.openStore(ctx, waiting)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.Close()) }()
	live, goroutines := measure.Live(), runtime.NumGoroutine()
	if err := errors.Join(measure.Each(ctx, o.callers, 0, o.suspended, func(ctx context.Context, n int) error {
		return waiting.Start(ctx, s.Runtime, runName(n), n)
	}), s.Idle(ctx)); err != nil {
		return err
	}

	title := fmt.Sprintf("%d suspended workflows: ", o.suspended)
	held := report.Metric{Title: title + "goroutines more than with none"}
	sample := func(when string) {
		r.Add(held, when, float64(runtime.NumGoroutine()-goroutines))
		r.Add(report.Metric{Title: title + "MiB of live heap and stacks more than with none", Decimals: 1}, when, measure.Live()-live)
	}
	sample("at once")
	time.Sleep(o.rest)
	rested := fmt.Sprint("after ", o.rest)
	sample(rested)
	// The store's pool of connections may have grown.
	r.Aim(held, report.Target{Of: rested, AtMost: 10})

	return measure.Each(ctx, o.callers, 0, (o.suspended+99)/100, func(ctx context.Context, i int) error {
		n := i * 100
		if err := resume.Send(ctx, s.Runtime, runName(n), "", 7); err != nil {
			return err
		}
		got, err := waiting.Result(ctx, s.Runtime, runName(n))
		if err == nil && got != n+7 {
			return fmt.Errorf("run %d returned %d", n, got)
		}
		return err
	})
}

type (
	query struct {
		Order string `json:"order"`
		Page  int    `json:"page"`
	}
	page struct {
		Order string `json:"order"`
		Next  int    `json:"next"`
	}
)

//go:noinline
func lookUp(_ context.Context, q query) (page, error) { return page{q.Order, q.Page + 1}, nil }

// transient calls one small function directly, and as an ambient tool.
func (o *options) transient(ctx context.Context, r *report.Report) (err error) {
	tool := tarski.NewTool("look_up", lookUp, tarski.Declaration{Mode: tarski.Ambient})
	s, err := o.openStore(ctx, tool)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.Close()) }()
	each := func(call func(context.Context, query) (page, error)) (ns float64, err error) {
		began := time.Now()
		for n := range o.calls {
			if got, err := call(ctx, query{"order-17", n}); err != nil || got != (page{"order-17", n + 1}) {
				return 0, errors.Join(fmt.Errorf("call %d returned %v", n, got), err)
			}
		}
		return time.Since(began).Seconds() * 1e9 / float64(o.calls), nil
	}
	direct, errDirect := each(lookUp)
	seam, errSeam := each(func(ctx context.Context, q query) (page, error) { return tool.InvokeTransient(ctx, s.Runtime, q) })
	metric := report.Metric{Title: "Nanoseconds a call"}
	r.Add(metric, "direct", direct)
	r.Add(metric, "InvokeTransient", seam)
	r.Add(metric, "added by the seam", seam-direct)
	r.Aim(metric, report.Target{Of: "added by the seam", AtMost: 2000})
	return errors.Join(errDirect, errSeam)
}
