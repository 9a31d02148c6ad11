package node

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tarski/tarski/internal/cluster"
	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/rules/check"
	"github.com/tarski/tarski/internal/workflow"
)

// handle is a lineage's place in memory. Whoever uses it, or waits for its commit, holds it.
type handle struct {
	name string
	// tenure is the one under which it was made. If that has ended, it is no longer resident.
	tenure *cluster.Tenure
	// attended is true of another node's lineage, if its attempts in flight have someone running them.
	attended bool

	// Guarded by resident.mu.
	holders  int
	released time.Time

	// head and active say what reloading would cost, and whether it is likely to be needed.
	head      atomic.Uint64
	active    atomic.Bool
	repairing atomic.Bool
	// awake is true if instance may have a goroutine.
	awake    atomic.Bool
	snapshot snapshotState

	mu sync.Mutex
	// state and log are nil until it is loaded. state runs ahead of the disk.
	state   *lineage.Lineage
	log     *journal.Log
	resumed bool
	// deleted, once set, is the error for every use.
	deleted error
	// troubles is what the census has for it.
	troubles lineage.Troubles
	// running has the effects whose attempt this process has started and not yet seen ended on
	// disk. It outlives a reload, which is what tells those attempts from the ones a crash cut short.
	running map[string]bool
	// ending has the FIFO effects whose end is not yet on disk, each with the turn that waits for it.
	ending map[string]*turn
	// instance is the workflow function's place in state, if it is a run.
	instance *workflow.Instance
	waiters  map[string][]*waiter
	// subscriptions is by relation, with nil for records.
	subscriptions map[*check.Relation][]*subscription
}

// dropInstance ends the workflow function's goroutine. The caller holds the lock.
func (h *handle) dropInstance() {
	if h.instance != nil {
		h.instance.Close()
		h.instance = nil
	}
	h.awake.Store(false)
}

// doze is dropInstance for a caller that must not wait for the lineage, or run users' code.
func (h *handle) doze() {
	if h.awake.CompareAndSwap(true, false) {
		go func() {
			h.mu.Lock()
			defer h.mu.Unlock()
			h.dropInstance()
		}()
	}
}

func (h *handle) isRunning(effect string) bool { return h.attended || h.running[effect] }

// resident is the lineages in memory. One that nobody holds stays for about as long as it is worth.
type resident struct {
	member    *cluster.Member
	snapshots snapshots

	mu      sync.Mutex
	handles map[string]*handle
	// evictAt is the count of handles at which the idle ones are next evicted.
	evictAt int
	broken  map[string]error
}

const (
	// roomy is the count below which lineages leave only when they have been idle for long.
	roomy   = 512
	crowded = 50_000
	longest = 5 * time.Minute
)

func (r *resident) init() {
	r.handles, r.broken, r.evictAt = map[string]*handle{}, map[string]error{}, roomy
	r.snapshots.hurry = make(chan struct{})
}

func (r *resident) hold(name string) *handle {
	r.mu.Lock()
	defer r.mu.Unlock()
	h := r.handles[name]
	if h == nil || h.tenure.Ended() {
		if len(r.handles) >= r.evictAt {
			r.evictIdleLocked()
		}
		if h = (&handle{name: name}); r.member != nil {
			h.tenure = r.member.Tenure(name)
		}
		if !h.tenure.Ended() {
			r.handles[name] = h
		}
	}
	h.holders++
	return h
}

// retain holds a handle once more.
func (r *resident) retain(h *handle) {
	r.mu.Lock()
	defer r.mu.Unlock()
	h.holders++
}

func (r *resident) release(h *handle) {
	now := time.Now()
	r.mu.Lock()
	defer r.mu.Unlock()
	h.holders--
	h.released = now
	if h.tenure.Ended() {
		h.doze() // a turn may have woken it after it was evicted
	}
}

func (r *resident) evictIdle() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.evictIdleLocked()
}

func (r *resident) evictIdleLocked() {
	now, count := time.Now(), len(r.handles)
	for name, h := range r.handles {
		worth := min(time.Duration(h.head.Load())*2*time.Millisecond, longest)
		if h.awake.Load() && h.holders == 0 && now.Sub(h.released) > worth {
			h.doze()
		}
		stay := longest
		if count >= roomy {
			stay = worth
		}
		if count < crowded && h.active.Load() {
			stay += 30 * time.Second
		}
		if h.holders == 0 && now.Sub(h.released) > stay {
			delete(r.handles, name)
		}
	}
	// Waiting for the count to grow by half keeps the cost of eviction constant per lineage.
	r.evictAt = max(roomy, len(r.handles)*3/2)
}

func (r *resident) evict(gone func(*handle) bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for name, h := range r.handles {
		if gone(h) {
			h.doze()
			delete(r.handles, name)
		}
	}
}

func (r *resident) names() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Collect(maps.Keys(r.handles))
}

// fail notes that a lineage cannot be loaded, and reports whether that is news.
func (r *resident) fail(name string, err error) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	news := r.broken[name] == nil
	r.broken[name] = err
	return news
}

func (r *resident) failures() map[string]error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return maps.Clone(r.broken)
}

func (r *resident) count() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.handles)
}

// forgetDeleted stops counting a lineage as one that cannot be loaded, and reports whether it is in memory.
func (r *resident) forgetDeleted(name string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.broken, name)
	return r.handles[name] != nil
}
