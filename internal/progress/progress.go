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

// Add counts n more things as done, if anyone is watching.
func Add(ctx context.Context, n int) {
	if done, ok := ctx.Value(key{}).(*atomic.Int64); ok {
		done.Add(int64(n))
	}
}
