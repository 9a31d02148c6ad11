package queue_test

import (
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/heaptest"
	"github.com/tarski/tarski/internal/queue"
)

// cycle takes one item through an otherwise idle queue.
func cycle(tb testing.TB, s *queue.Scheduler, policy *effect.QueuePolicy, now time.Time) {
	s.Put(queue.Item{Effect: "effect", Tenant: "main", Policy: policy, Metered: true}, now)
	d, ok := s.Next(now)
	if _, more := s.Next(now); !ok || more {
		tb.Fatal("want exactly one start")
	}
	s.Remove(d.Effect)
	s.Release(d.Effect, now)
}

func TestAnItemCostsOneAllocation(t *testing.T) {
	s, policy := queue.New(nil), effect.DefaultQueue("q")
	if n := testing.AllocsPerRun(100, func() { cycle(t, s, &policy, epoch) }); n > 1 {
		t.Fatalf("%v allocations", n)
	}
}

func TestDrainedBacklogLeavesMemory(t *testing.T) {
	const n = 30_000
	before := heaptest.Live()
	s, policy := queue.New(map[string]effect.Quota{"*": {Rate: perSecond(1)}}), effect.DefaultQueue("q")
	for i, name := range numbered("e", n) {
		s.Put(queue.Item{Effect: name, Tenant: name, Order: int64(-i), Policy: &policy, Metered: true}, epoch)
	}
	full := heaptest.Live() - before
	for d, ok := s.Next(epoch); ok; d, ok = s.Next(epoch) {
		s.Remove(d.Effect)
		s.Release(d.Effect, epoch)
	}
	s.Next(epoch.Add(time.Second))
	if left := heaptest.Live() - before; left > full/50 {
		t.Fatalf("%d of %d bytes are left", left, full)
	}
	runtime.KeepAlive(s)
}

func BenchmarkIdleQueue(b *testing.B) {
	for _, rate := range []effect.Rate{{}, perSecond(1_000_000)} {
		b.Run(fmt.Sprint("limit=", rate.Count), func(b *testing.B) {
			s, policy, now := queue.New(nil), effect.DefaultQueue("q"), epoch
			policy.Rate = rate
			b.ReportAllocs()
			for b.Loop() {
				now = now.Add(2 * time.Microsecond)
				cycle(b, s, &policy, now)
			}
		})
	}
}

// BenchmarkBacklog starts, finishes and replaces one item of a standing backlog, which has ten
// items to a partition and ten partitions to a tenant. In the last two shapes all but one tenant wait.
func BenchmarkBacklog(b *testing.B) {
	for _, shape := range []string{"plain", "fifo", "parked", "paced"} {
		for _, size := range []int{100, 10_000, 1_000_000} {
			b.Run(fmt.Sprint(shape, "/", size), func(b *testing.B) { benchmarkBacklog(b, shape, size) })
		}
	}
}

func benchmarkBacklog(b *testing.B, shape string, size int) {
	policy := effect.QueuePolicy{Name: "q", Concurrency: 64, Lease: time.Minute, FIFO: shape == "fifo" || shape == "parked"}
	s := queue.New(map[string]effect.Quota{"*": {Rate: perSecond(1)}})
	partitions, tenants := numbered("p", size/10), numbered("t", size/100)
	for i, name := range numbered("e", size) {
		p := i % len(partitions)
		// The lineage carries the partition, and the tenant after it, so that refilling needs no look-up.
		item := queue.Item{
			Effect: name, Lineage: fmt.Sprintf("%-8s%s", partitions[p], tenants[p/10]), Policy: &policy, Order: int64(i),
			Metered: shape == "paced" && p >= 10,
		}
		item.Partition, item.Tenant = item.Lineage[:8], item.Lineage[8:]
		if shape == "parked" && i == p && p >= 10 {
			item.Stalled = "parked"
		}
		s.Put(item, epoch)
	}
	order := int64(size)
	step := func() {
		d, ok := s.Next(epoch)
		if !ok {
			b.Fatal("nothing started")
		}
		s.Remove(d.Effect)
		s.Release(d.Effect, epoch)
		order++
		tenant := d.Lineage[8:]
		s.Put(queue.Item{
			Effect: d.Effect, Lineage: d.Lineage, Partition: d.Lineage[:8], Tenant: tenant, Policy: &policy, Order: order,
			Metered: shape == "paced" && tenant != "t0",
		}, epoch)
	}
	for range 2 * len(tenants) {
		step()
	}
	runtime.GC()
	b.ReportAllocs()
	for b.Loop() {
		step()
	}
}
