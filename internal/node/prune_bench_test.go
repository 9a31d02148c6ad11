//go:build unix

package node_test

import (
	"context"
	"crypto/rand"
	"log/slog"
	"path/filepath"
	"runtime/pprof"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tarski/tarski"
	"github.com/tarski/tarski/internal/app"
	"github.com/tarski/tarski/internal/journal/sqlite"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/node"
)

// BenchmarkSweep has retention take b.N runs of one step, while another lineage commits a hundred times
// a second. Give it -benchtime=20000x. In a profile, the sweep has the label phase=sweep.
func BenchmarkSweep(b *testing.B) {
	must := func(err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	cpu := func() time.Duration {
		var usage syscall.Rusage
		must(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	flow := tarski.NewWorkflow("flow", func(f *tarski.Flow, in int) (int, error) {
		return tarski.Step(f, "step", tarski.Declaration{}, func(context.Context) (int, error) { return in, nil })
	})
	a, err := app.Load(app.Files{"tarski.toml": []byte(keepADay)})
	must(err)
	path := filepath.Join(b.TempDir(), "store.db")
	var ahead atomic.Int64
	open := func(ctx context.Context) *node.Node {
		store, err := sqlite.Open(ctx, path, sqlite.Options{})
		must(err)
		n, err := node.Open(ctx, node.Config{
			App: a, Store: store, Register: node.Definitions(flow), Logger: slog.New(slog.DiscardHandler),
			Now: func() time.Time { return time.Now().Add(time.Duration(ahead.Load())) },
		})
		must(err)
		_, err = n.Start(ctx)
		must(err)
		return n
	}
	n := open(b.Context())
	var starts errgroup.Group
	starts.SetLimit(256)
	for range b.N {
		starts.Go(func() error {
			_, err := n.StartRun(b.Context(), node.Start{Workflow: "flow", Lineage: rand.Text(), Input: []byte("1")})
			return err
		})
	}
	must(starts.Wait())
	must(n.Idle(b.Context(), 0))
	must(n.Close())

	pprof.Do(b.Context(), pprof.Labels("phase", "sweep"), func(ctx context.Context) {
		n := open(ctx)
		defer n.Close()
		var waits []time.Duration
		var beside sync.WaitGroup
		var swept atomic.Bool
		beside.Go(func() {
			for tick := time.Tick(10 * time.Millisecond); len(waits) == 0 || !swept.Load(); <-tick {
				began := time.Now()
				_, _ = n.Append(ctx, "main", "test", []lineage.Observation{remark("x")})
				waits = append(waits, time.Since(began))
			}
		})
		must(n.Idle(ctx, 0))
		b.ResetTimer()
		began := cpu()
		ahead.Store(int64(25 * time.Hour))
		must(n.Idle(ctx, 0))
		b.StopTimer()
		b.ReportMetric(float64((cpu()-began).Microseconds())/float64(b.N), "cpu-µs/run")
		swept.Store(true)
		beside.Wait()
		slices.Sort(waits)
		b.ReportMetric(waits[len(waits)/2].Seconds()*1000, "median-commit-ms")
		b.ReportMetric(waits[len(waits)-1].Seconds()*1000, "longest-commit-ms")
		if left, err := n.Lineages(ctx, "", "", 0); err != nil || len(left.Lineages) != 1 {
			b.Fatalf("%d lineages are left: %v", len(left.Lineages), err)
		}
	})
}
