// Package sim runs real nodes in a made-up world: a fake clock, disk, network and provider, all
// driven by one seed, with checkers that judge from outside. No product code imports it.
//
// Nothing here takes a lock. Run needs a binary from overlay.Build, in which one
// goroutine runs at a time and only until it blocks.
package sim

import (
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/cryptotest"
	"testing/synctest"
	"time"
)

// Plan is all that decides a run.
type Plan struct {
	Seed uint64
	// Short makes it a small run in which nothing crashes but at the step CrashAt, counted from 1.
	Short   bool
	CrashAt int
	// Cluster gives it several nodes, and Crowded one tenant's payments in many lineages, whatever the seed would.
	Cluster, Crowded bool
	// Stalling likewise gives it a cluster that has only paced work, and no fault but slow commits.
	Stalling bool
	// Digest asks for one, and Whole for every event.
	Digest, Whole bool
}

// Report is what a run came to.
type Report struct {
	Plan
	Tally
	// Steps counts the places where a node could have crashed.
	Steps int
	// Violations has the first of each checker, earliest first.
	Violations []Violation
	// Events are those just before the first violation, or all if the plan asks.
	Events []string
	// Sum is the digest of every event and every byte committed.
	Sum uint64
}

// Violation is a broken promise.
type Violation struct{ Checker, Detail string }

// world is one run.
type world struct {
	Report
	mix
	random *rand.Rand
	clock  clock
	trace  trace
	on     hooks

	disk      *disk
	provider  provider
	machines  []*machine
	listeners map[string]*listener
	// version is that of the code that a process starts with, and credential what it finds in its environment.
	version    int
	credential string
	// jobs are the observations that clients set out to append, and runs the workflows that they start.
	jobs []job
	runs []string
	// deliveries sends again all that clients have sent. backup is the copy that a restore will put
	// in the disk's place, and restoring is true from then until an operator has ended it.
	deliveries []func()
	backup     *backup
	restoring  bool

	// calm is true once the faults have stopped, and over once the run has.
	calm, over bool
	// clients are the callers that have yet to be answered, and everything is all that the run waits for at its end.
	clients    int
	everything sync.WaitGroup
}

// Run plays one plan.
func Run(t *testing.T, plan Plan) Report {
	w := &world{Report: Report{Plan: plan}, random: rand.New(rand.NewPCG(plan.Seed, 0)), listeners: map[string]*listener{}}
	w.mix, w.credential = w.drawMix(), canary
	synctest.Test(t, func(t *testing.T) {
		cryptotest.SetGlobalRandom(t, plan.Seed)
		w.play()
	})
	w.report()
	return w.Report
}

func (w *world) play() {
	w.clock.began = time.Now()
	w.note("%+v", w.mix)
	w.disk, w.provider = newDisk(w), newProvider(w)
	for _, watch := range checkers {
		watch(w)
	}
	for range w.nodes {
		w.addMachine()
	}
	w.beginWorkload()
	w.everything.Go(w.operate)
	w.everything.Go(w.steerQueues)
	w.storm()
	w.calm = true
	w.note("the faults stop")
	w.on.calmed.tell(struct{}{})
	w.on.ended.tell(struct{}{})

	w.over = true
	for _, m := range w.machines {
		m.process.kill()
	}
	w.everything.Wait()
	time.Sleep(time.Hour) // for the last timers of what was killed
}

func (w *world) chance(p float64) bool { return w.random.Float64() < p }

// upTo returns a duration below the limit.
func (w *world) upTo(limit time.Duration) time.Duration {
	return time.Duration(w.random.Int64N(int64(limit)))
}

func pick[T any](w *world, from ...T) T { return from[w.random.IntN(len(from))] }

// those returns the items that pass a test.
func those[T any](all []T, test func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), func(item T) bool { return !test(item) })
}
