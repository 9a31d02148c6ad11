package journal

import (
	"sync/atomic"
	"time"
)

const (
	// slowCommit is the least that is worth waiting for: the runtime's timers are good to about a millisecond.
	slowCommit  = 2 * time.Millisecond
	longestWait = 3 * time.Millisecond
)

// regroup keeps a slow disk's commits full. Those whom a commit releases often have more to write at once. If
// the next commit left without them, each would wait for two syncs. So it waits until they are back, for
// at most a part of what a commit takes. On a fast disk, or after a pause, it does not wait at all.
type regroup struct {
	awaited atomic.Int64
	back    chan struct{}
	// took is how long the last commit took.
	took  time.Duration
	until time.Time
}

// expect follows a commit, before its callers are released.
func (r *regroup) expect(appends int, took time.Duration) {
	usual := min(r.took, took) // one slow commit does not make a slow disk
	if r.took, r.until = took, (time.Time{}); usual < slowCommit {
		return
	}
	select {
	case <-r.back:
	default:
	}
	r.awaited.Store(int64(appends))
	r.until = time.Now().Add(min(usual/3, longestWait))
}

func (r *regroup) arrive() {
	if r.awaited.Add(-1) == 0 {
		select {
		case r.back <- struct{}{}:
		default:
		}
	}
}

func (r *regroup) wait() {
	if left := time.Until(r.until); left > 0 {
		select {
		case <-r.back:
		case <-time.After(left):
		}
	}
}
