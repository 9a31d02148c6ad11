package sim_test

import (
	"flag"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tarski/tarski/internal/sim"
)

var (
	faults      = flag.Int("faults", 15_000, "how many faults TestSeeds injects, at least")
	seed        = flag.Uint64("seed", 1, "the first seed of TestSeeds, or the one of TestOneSeed")
	crashAt     = flag.Int("crash-at", 0, "have TestOneSeed play the seed's short run, with a crash at this step")
	short       = flag.Int("short-runs", 2, "how many runs TestACrashAtEveryStep goes through")
	maxFailures = flag.Int("failures", 1, "how many failing seeds end TestSeeds")
	twice       = flag.Int("twice", 12, "how many seeds TestASeedRepeatsExactly plays")
)

// holds fails the test if a run broke a promise, and says how to see it again.
func holds(t *testing.T, r sim.Report) bool {
	t.Helper()
	if r.Violations == nil {
		return true
	}
	var text strings.Builder
	for _, v := range r.Violations {
		fmt.Fprintf(&text, "seed %d breaks %s: %s\n", r.Seed, v.Checker, v.Detail)
	}
	fmt.Fprintf(&text, "to repeat it, with every event: go test ./internal/sim -v -run OneSeed -seed %d", r.Seed)
	if r.Short {
		fmt.Fprintf(&text, " -crash-at %d", r.CrashAt)
	}
	if !r.Whole {
		fmt.Fprintf(&text, "\nthe last events:\n%s", strings.Join(r.Events, "\n"))
	}
	t.Error(text.String())
	return false
}

func TestOneSeed(t *testing.T) {
	r := start(t, product(t)).play(sim.Plan{Seed: *seed, Short: *crashAt != 0, CrashAt: *crashAt, Whole: true})
	t.Log("\n" + strings.Join(r.Events, "\n"))
	holds(t, r)
}

// TestSeeds plays seeds on every core. It counts them in order, so its totals are the same on any machine.
func TestSeeds(t *testing.T) {
	binary, began := product(t), time.Now()
	var (
		mu            sync.Mutex
		total         sim.Tally
		early         = map[uint64]sim.Report{}
		next, counted = *seed, *seed
		failures      int
		workers       sync.WaitGroup
	)
	wanted := func() bool { return total.Total() < *faults && failures < *maxFailures }
	for range runtime.GOMAXPROCS(0) {
		w := start(t, binary)
		workers.Go(func() {
			mu.Lock()
			defer mu.Unlock()
			for wanted() {
				plan := sim.Plan{Seed: next}
				next++
				mu.Unlock()
				r := w.play(plan)
				mu.Lock()
				for early[r.Seed] = r; wanted() && early[counted].Seed == counted; counted++ {
					total.Add(early[counted].Tally)
					if !holds(t, early[counted]) {
						failures++
					}
					delete(early, counted)
				}
			}
		})
	}
	workers.Wait()
	t.Logf("seeds %d to %d, in %s:\n%s", *seed, counted-1, time.Since(began).Round(time.Second), totals(total))
	if !t.Failed() {
		expectReach(t, total)
	}
}

func totals(total sim.Tally) string {
	var text strings.Builder
	line := func(count int, what any) { fmt.Fprintf(&text, "%10d  %v\n", count, what) }
	for i, count := range total.Reached {
		line(count, "reached: "+sim.Branches[i].Name)
	}
	for kind, count := range total.Faults {
		line(count, sim.Fault(kind))
	}
	line(total.Total(), fmt.Sprintf("faults in all, in %d runs", total.Runs))
	line(total.Lost, fmt.Sprintf("acknowledged observations lost, of %d", total.Acknowledged))
	line(total.Repeated, fmt.Sprintf("unsafe writes repeated, of %d", total.Unsafe))
	return text.String()
}

func expectReach(t *testing.T, total sim.Tally) {
	for kind, count := range total.Faults {
		if count == 0 {
			t.Errorf("never injected: %s", sim.Fault(kind))
		}
	}
	for i, count := range total.Reached {
		if count == 0 {
			t.Errorf("never reached: %s", sim.Branches[i].Name)
		}
	}
}

func TestACrashAtEveryStep(t *testing.T) {
	w := start(t, product(t))
	for run := range uint64(*short) {
		// The first play has no step to crash at, and says how many there are.
		plan := sim.Plan{Seed: *seed + run, Short: true, CrashAt: -1}
		whole := w.play(plan)
		if !holds(t, whole) {
			return
		}
		for plan.CrashAt = 1; plan.CrashAt <= whole.Steps; plan.CrashAt++ {
			r := w.play(plan)
			if !holds(t, r) {
				return
			}
			if r.Faults[sim.Crash] != 1 {
				t.Fatalf("seed %d had %d crashes, not one at step %d", plan.Seed, r.Faults[sim.Crash], plan.CrashAt)
			}
		}
		t.Logf("seed %d: a crash at each of %d steps", plan.Seed, whole.Steps)
	}
}

// The two processes play the seeds in opposite orders, so nothing that one run leaves behind may matter.
func TestASeedRepeatsExactly(t *testing.T) {
	sums := [2][]uint64{make([]uint64, *twice), make([]uint64, *twice)}
	var workers sync.WaitGroup
	for side := range sums {
		w := start(t, product(t))
		workers.Go(func() {
			for i := range *twice {
				i = []int{i, *twice - 1 - i}[side]
				sums[side][i] = w.play(sim.Plan{Seed: *seed + uint64(i), Cluster: i%6 == 5, Digest: true}).Sum
			}
		})
	}
	workers.Wait()
	seen := map[uint64]bool{0: true}
	for i, sum := range sums[0] {
		if sum != sums[1][i] || seen[sum] {
			t.Errorf("seed %d gave the digests %x and %x, which must be alike, and its own", *seed+uint64(i), sum, sums[1][i])
		}
		seen[sum] = true
	}
}
