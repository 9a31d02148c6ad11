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
)

// regroup keeps commits full. Those whom a commit releases often have more to write at once, and there
// are two cases in which the next commit does better to wait for them, for a bounded time.
//
// On a slow disk, each who is left behind would wait for two syncs. On busy cores, they are held up by
// the commits themselves if the store is embedded, since a sync keeps a core from other goroutines.
//
// It also keeps back a batch that only Trail waits for, if commits are following each other closely.
type regroup struct {
	embedded bool
	// awaited counts down as appends arrive, and back has a token once it is 0.
	awaited atomic.Int64
	back    chan struct{}

	// usual is the shorter of the last two commits: one slow commit does not make a slow disk.
	last, usual time.Duration
	ended       time.Time
	// crowded is true if the next batch was opened during the last commit.
	crowded bool
}

// expect follows a commit, before it releases so many appends, while so many others are queued.
func (r *regroup) expect(released, queued int, took time.Duration) {
	r.last, r.usual, r.ended, r.crowded = took, min(r.last, took), time.Now(), queued > 0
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

// wait comes before a commit. wanted is closed once someone is in a hurry for it.
func (r *regroup) wait(wanted <-chan struct{}) {
	if r.crowded {
		waitFor(wanted, longestTrail)
	}
	// Goroutines that are ready to run have records for this batch. With none, or a core to spare, this takes no time.
	began := time.Now()
	runtime.Gosched()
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
