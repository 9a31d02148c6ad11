// Package progress carries a count of work done from a long job to whoever shows it. It shows nothing itself.
package progress

import (
	"context"
	"sync/atomic"
)

type key struct{}

// Into returns a context whose jobs add to done.
func Into(ctx context.Context, done *atomic.Int64) context.Context {
	return context.WithValue(ctx, key{}, done)
}

// Counter adds to a job's count. The zero one, which nobody watches, does nothing.
type Counter struct{ done *atomic.Int64 }

// Of returns the counter of the job that ctx belongs to.
func Of(ctx context.Context) Counter {
	done, _ := ctx.Value(key{}).(*atomic.Int64)
	return Counter{done}
}

// Add counts n more things as done.
func (c Counter) Add(n int64) {
	if c.done != nil {
		c.done.Add(n)
	}
}
