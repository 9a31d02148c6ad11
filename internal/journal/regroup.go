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
	// A crowd is forgotten over a few hundred commits, and busy cores after a few.
	fading  = 0.995
	busyFor = 8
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
	// crowded is true if more than one caller has waited in earnest for the last commit or the next.
	crowded bool
	// crowd is the most appends that have lately been in and behind a commit.
	crowd float64
	// busy counts down the commits since the cores were last seen to be.
	busy int
}

// expect follows a commit, before it releases so many appends, while so many others are queued.
func (r *regroup) expect(released, queued int, crowded bool, took time.Duration) {
	r.last, r.usual, r.ended, r.crowded = took, min(r.last, took), time.Now(), crowded
	select {
	case <-r.back:
	default:
	}
	r.crowd, r.busy = max(r.crowd*fading, float64(released+queued)), max(r.busy-1, 0)
	if r.usual < slowCommit {
		// The other half keeps the other cores busy during the commit.
		released = int(r.crowd/2) - queued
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
	if r.crowded {
		// Goroutines that are ready to run have records for this batch. With none, or a core to spare, this takes no time.
		began := time.Now()
		if runtime.Gosched(); time.Since(began) > r.usual/10 {
			r.busy = busyFor
		}
	}
	var patience time.Duration
	switch {
	case r.usual >= slowCommit:
		patience = r.usual / 3
	case r.embedded && r.crowded && r.busy > 0:
		patience = r.usual * 4
	}
	if patience == 0 || r.awaited.Load() <= 0 {
		return
	}
	if waitFor(r.back, min(patience, longestWait)-time.Since(r.ended)); r.awaited.Load() > 0 {
		r.crowd = 0 // it has gone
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
