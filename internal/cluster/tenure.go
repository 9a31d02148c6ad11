package cluster

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/queue"
)

// CodeMoved is the code of a refusal, before anything was done, by a node that does not own the
// shard. Route goes on to the one that does.
const CodeMoved = "cluster.moved"

// Moved returns the error with CodeMoved.
func Moved() error {
	return diag.New(CodeMoved, "the lineage is moving to another node").WithClass(diag.Unavailable)
}

// Legacy is what an owner that hands a shard over leaves to the next. It is stored.
type Legacy struct {
	// Program, if set, is one that every lineage in the shard has activated.
	Program string       `json:"program,omitempty"`
	Pacing  queue.Pacing `json:"pacing,omitzero"`
}

type phase = int32

const (
	// holding takes writes and starts nothing: a guest's shard, or one whose work is being recovered.
	holding phase = iota
	dispatching
	// draining takes writes and starts nothing, until its attempts have ended.
	draining
	ended
)

// Tenure is this node's time with one shard. Once ended it never begins again: a shard that comes
// back has a new one. A nil Tenure is that of a node with a store to itself, and allows everything.
type Tenure struct {
	journal.Lease
	// Legacy is nil if the last owner did not hand the shard over.
	Legacy *Legacy
	// Swept is for the host to set, once every lineage in the shard has activated its program.
	Swept atomic.Bool

	member *Member
	phase  atomic.Int32
	over   chan struct{}
	// recovered is set once the host has adopted it.
	recovered atomic.Bool
	// named is set once the member knows every name in the shard.
	named atomic.Bool

	// mu guards the counts, and changes of phase.
	mu              sync.Mutex
	users, attempts int

	// Only the beating goroutine uses these. changed is when it last began or ceased to drain.
	adopted, dropped, lost bool
	changed                time.Time
	bequest                []byte
}

// Tenure returns that of a lineage's or a tenant's shard. It has ended if this node does not own it.
func (m *Member) Tenure(name string) *Tenure {
	if t := m.tenures[journal.ShardOf(name)].Load(); t != nil {
		return t
	}
	return m.none
}

// Tenures returns those that have not ended.
func (m *Member) Tenures() []*Tenure { return slices.DeleteFunc(m.held(), (*Tenure).Ended) }

func (m *Member) held() (held []*Tenure) {
	for i := range m.tenures {
		if t := m.tenures[i].Load(); t != nil {
			held = append(held, t)
		}
	}
	return held
}

// Ended reports whether the shard has been lost, or is being handed over.
func (t *Tenure) Ended() bool { return t != nil && t.phase.Load() == ended }

// Over is closed when the tenure ends.
func (t *Tenure) Over() <-chan struct{} {
	if t == nil {
		return nil
	}
	return t.over
}

// Dispatches reports whether attempts may start.
func (t *Tenure) Dispatches() bool { return t == nil || t.phase.Load() == dispatching }

// Check fails unless no other node can own the shard at this moment.
func (t *Tenure) Check() error {
	if t == nil {
		return nil
	}
	// In this order, since a lease that was lost is renewed only after its tenures have ended.
	if err := t.member.Check(); err != nil || !t.Ended() {
		return err
	}
	return Moved()
}

// Enter is Check, and keeps the shard from being handed over until Leave.
func (t *Tenure) Enter() error {
	if t == nil {
		return nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	err := t.Check()
	if err == nil {
		t.users++
	}
	return err
}

// Leave follows an Enter that succeeded.
func (t *Tenure) Leave() {
	if t != nil {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.users--
	}
}

// BeginAttempt reports whether one may start. If so, the shard is not handed over until EndAttempt.
func (t *Tenure) BeginAttempt() bool {
	if t == nil {
		return true
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.Dispatches() {
		t.attempts++
	}
	return t.Dispatches()
}

// EndAttempt follows a BeginAttempt that succeeded, once the result is on disk or given up.
func (t *Tenure) EndAttempt() {
	if t != nil {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.attempts--
	}
}

func (t *Tenure) counts() (users, attempts int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.users, t.attempts
}

func (t *Tenure) shift(from, to phase) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.phase.CompareAndSwap(from, to)
}

// close ends the tenure, but not under an attempt unless forced.
func (t *Tenure) close(force bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if (force || t.attempts == 0) && t.phase.Swap(ended) != ended {
		close(t.over)
	}
}

type tenureKey struct{}

// Bind returns a context in which a Put to the member's Fenced store lands only during the tenure.
func (t *Tenure) Bind(ctx context.Context) context.Context {
	if t == nil {
		return ctx
	}
	return context.WithValue(ctx, tenureKey{}, t)
}
