// Package measure drives any contender through the same load, and times it. A figure is returned only
// if the sink and the contender's own records both show every operation done exactly once.
package measure

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tarski/tarski/bench/internal/sink"
)

// Contender is one system, freshly started, that posts each submitted message to a sink.
type Contender interface {
	// Submit returns once operation n is durably accepted.
	Submit(ctx context.Context, n int) error
	// Drain returns once the completion of the first total operations is durable.
	Drain(ctx context.Context, total int) error
	// Verify checks the contender's own records of the first total operations.
	Verify(ctx context.Context, total int) error
	Close() error
}

// Starter starts a contender that will be given so many operations, to post to url.
type Starter func(ctx context.Context, url string, operations int) (Contender, error)

// trial runs load on a new contender and a new sink, and verifies both.
func trial(ctx context.Context, start Starter, total, posts int, load func(context.Context, Contender, *sink.Sink) error) (err error) {
	// A contender that loses an operation would otherwise be waited on for ever.
	ctx, cancel := context.WithTimeout(ctx, time.Minute+time.Duration(total*posts)*50*time.Millisecond)
	defer cancel()
	provider := sink.Start(total * posts)
	defer provider.Close()
	c, err := start(ctx, provider.URL, total)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, c.Close()) }()
	// The last contender's garbage and unwritten pages are not this one's cost.
	runtime.GC()
	syscall.Sync()
	if err := load(ctx, c, provider); err != nil {
		return err
	}
	return errors.Join(provider.Verify(), c.Verify(ctx, total))
}

// Rate is the result of Throughput.
type Rate struct {
	PerSecond float64
	// CPU is this process's time for each operation, the callers and the sink included.
	CPU time.Duration
	// Handover is the state of the machine just after a trial.
	Handover time.Duration
}

// Throughput has callers submit operations as fast as they are accepted, and times them from the first
// submit to the last durable completion. A twentieth as many go first, untimed, to open connections.
func Throughput(ctx context.Context, start Starter, callers, operations int) (Rate, error) {
	return Steps(ctx, start, callers, operations, 1)
}

// Steps is Throughput for operations of several steps, and gives the rate of steps. Operation n posts
// the messages from n*steps on.
func Steps(ctx context.Context, start Starter, callers, operations, steps int) (rate Rate, err error) {
	warm := operations / 20
	err = trial(ctx, start, warm+operations, steps, func(ctx context.Context, c Contender, _ *sink.Sink) error {
		if err := flood(ctx, c, callers, 0, warm); err != nil {
			return err
		}
		rate, err = Time(operations*steps, func() error { return flood(ctx, c, callers, warm, warm+operations) })
		rate.Handover = Handover()
		return err
	})
	return rate, err
}

// Time returns the rate of work that does so many operations.
func Time(operations int, work func() error) (Rate, error) {
	began, used := time.Now(), cpuTime()
	err := work()
	return Rate{PerSecond: float64(operations) / time.Since(began).Seconds(), CPU: (cpuTime() - used) / time.Duration(operations)}, err
}

func flood(ctx context.Context, c Contender, callers, from, to int) error {
	if err := Each(ctx, callers, from, to, c.Submit); err != nil {
		return err
	}
	return c.Drain(ctx, to)
}

// Each has so many callers share the numbers in [from, to).
func Each(ctx context.Context, callers, from, to int, do func(context.Context, int) error) error {
	var taken atomic.Int64
	group, submitting := errgroup.WithContext(ctx)
	for range callers {
		group.Go(func() error {
			for {
				n := from + int(taken.Add(1)) - 1
				if n >= to {
					return nil
				}
				if err := do(submitting, n); err != nil {
					return err
				}
			}
		})
	}
	return group.Wait()
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it cannot fail with these arguments
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// Percentiles summarise a set of durations.
type Percentiles struct{ P50, P99 time.Duration }

func percentiles(took []time.Duration) Percentiles {
	slices.Sort(took)
	return Percentiles{P50: took[len(took)/2], P99: took[len(took)*99/100]}
}

// Latency submits one operation at a time, and times each from the call to its arrival at the sink.
// The next follows after pause. A tenth as many go first, untimed.
func Latency(ctx context.Context, start Starter, operations int, pause time.Duration) (Percentiles, error) {
	warm := operations / 10
	took := make([]time.Duration, warm+operations)
	err := trial(ctx, start, len(took), 1, func(ctx context.Context, c Contender, provider *sink.Sink) error {
		for n := range took {
			began := time.Now()
			if err := c.Submit(ctx, n); err != nil {
				return err
			}
			select {
			case arrived := <-provider.Arrivals:
				took[n] = arrived.Sub(began)
			case <-ctx.Done():
				return ctx.Err()
			}
			time.Sleep(pause)
		}
		return c.Drain(ctx, len(took))
	})
	return percentiles(took[warm:]), err
}
