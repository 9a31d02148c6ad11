package journal_test

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/journal/memory"
)

type slowStore struct {
	journal.Store
	sync time.Duration
}

func (s slowStore) Append(ctx context.Context, writes []journal.Write) error {
	time.Sleep(s.sync)
	return s.Store.Append(ctx, writes)
}

// waits has callers append again and again, and returns the longest that a later append took on a fake clock.
func waits(t *testing.T, syncTakes time.Duration, thinking ...time.Duration) (longest time.Duration) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		c := journal.NewCommitter(slowStore{memory.New(), syncTakes}, true)
		var callers sync.WaitGroup
		took := make([]time.Duration, len(thinking))
		for i, think := range thinking {
			callers.Go(func() {
				log := c.Log(journal.Summary{Name: fmt.Sprint("caller-", i)})
				for head := range uint64(10) {
					time.Sleep(think)
					began := time.Now()
					if err := log.Append([]byte("x"), head+1, journal.Status{}).Wait(); err != nil {
						t.Error(err)
					}
					if head == 5 {
						took[i] = time.Since(began)
					}
				}
			})
		}
		callers.Wait()
		for _, d := range took {
			longest = max(longest, d)
		}
	})
	return longest
}

func TestCallersOfASlowDiskShareOneSync(t *testing.T) {
	const syncTakes = 6 * time.Millisecond
	if got := waits(t, syncTakes, 100*time.Microsecond, 200*time.Microsecond, 300*time.Microsecond); got > syncTakes+time.Millisecond {
		t.Errorf("an append took %v", got)
	}
}

func TestALoneCallerWaitsOnlyForItsSync(t *testing.T) {
	for _, syncTakes := range []time.Duration{100 * time.Microsecond, 6 * time.Millisecond} {
		if got := waits(t, syncTakes, time.Microsecond); got != syncTakes {
			t.Errorf("an append took %v, and a sync %v", got, syncTakes)
		}
	}
}

func TestAFrameInNoHurryMakesWayForOneThatIsWanted(t *testing.T) {
	const syncTakes = 100 * time.Microsecond
	synctest.Test(t, func(t *testing.T) {
		c := journal.NewCommitter(slowStore{memory.New(), syncTakes}, true)
		log, head := c.Log(journal.Summary{Name: "main"}), uint64(0)
		add := func() *journal.Draft {
			head++
			return log.Append([]byte("x"), head, journal.Status{})
		}
		expect := func(what string, wait func() error, want time.Duration) {
			t.Helper()
			began := time.Now()
			if err := wait(); err != nil || time.Since(began) != want {
				t.Errorf("%s took %v, not %v: %v", what, time.Since(began), want, err)
			}
		}
		// behindACommit returns a frame that was added during a commit, once that has ended.
		behindACommit := func() *journal.Draft {
			ahead := add()
			go func() { _ = ahead.Wait() }()
			synctest.Wait()
			behind := add()
			expect("the commit ahead", ahead.Wait, syncTakes)
			return behind
		}

		expect("a frame by itself", add().Trail, syncTakes)
		expect("a frame that nothing follows", behindACommit().Trail, time.Millisecond+syncTakes)
		expect("a frame that is wanted", behindACommit().Wait, syncTakes)

		trailing := behindACommit()
		time.Sleep(syncTakes / 2)
		expect("the frame that follows", add().Wait, syncTakes)
		expect("the frame that made way", trailing.Trail, 0)
	})
}
