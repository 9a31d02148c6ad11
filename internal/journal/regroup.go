package journal

import (
	"runtime"
	"sync/atomic"
	"time"
)

const (
	// slowCommit is the least that is worth waiting for when idle: the runtime's timers are then good to about a millisecond.
	slowCommit   = 2 * time.Millisecond
	longestWait  = 3 * time.Millisecond
	longestTrail = time.Millisecond
	// few is as many appends as one caller and the receipts of its effects keep going.
	few = 3
)

// regroup keeps commits full. Those whom a commit releases often have more to write at once, and there
// are two cases in which the next commit does better to wait for them, for a bounded time.
//
// On a slow disk, each who is left behind would wait for two syncs. On busy cores, they are held up by
// the commits themselves if the store is embedded, since a sync keeps a core from other goroutines.
type regroup struct {
	embedded bool
	// awaited counts down as appends arrive, and back has a token once it is 0.
	awaited atomic.Int64
	back    chan struct{}

	// usual is the shorter of the last two commits: one slow commit does not make a slow disk.
	last, usual time.Duration
	ended       time.Time
	// crowded is true if there were more than a few appends in and behind the last commit.
	crowded bool
}

// expect follows a commit, before it releases so many appends, while so many others are queued.
func (r *regroup) expect(released, queued int, took time.Duration) {
	r.last, r.usual, r.ended, r.crowded = took, min(r.last, took), time.Now(), released+queued > few
	select {
	case <-r.back:
	default:
	}
	if r.usual < slowCommit {
		// The rest keep the other cores busy during the commit.
		released = (released+queued)*4/5 - queued
	}
	r.awaited.Store(int64(released))
}

func (r *regroup) arrive() {
	if r.awaited.Add(-1) == 0 {
		select {
		case r.back <- struct{}{}:
		default:
		}
	}
}

// wait comes before a commit.
func (r *regroup) wait() {
	began := time.Now()
	if r.crowded {
		runtime.Gosched() // goroutines that are ready to run have records for this batch
	}
	var patience time.Duration
	switch {
	case r.usual >= slowCommit:
		patience = r.usual / 3
	case r.embedded && time.Since(began) > r.usual/10:
		patience = r.usual * 4
	}
	if r.awaited.Load() > 0 {
		waitFor(r.back, min(patience, longestWait)-time.Since(r.ended))
	}
}

func waitFor(signal <-chan struct{}, atMost time.Duration) {
	if atMost <= 0 {
		return
	}
	select { // the signal has usually come, and then no timer is made
	case <-signal:
		return
	default:
	}
	select {
	case <-signal:
	case <-time.After(atMost):
	}
}
