// Package cluster owns a node's place among others on a shared store: who is alive, which shards
// each may write and dispatch, its part of each queue, and calls between nodes. It has no
// consensus of its own, since the store orders every change, and it knows nothing of what a lineage holds.
package cluster

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"math"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/queue"
	"github.com/tarski/tarski/internal/value"
)

// DefaultLease is how long a node may be silent before the others take its shards.
const DefaultLease = 5 * time.Second

// Options are what an operator may set.
type Options struct {
	// Lease defaults to DefaultLease.
	Lease time.Duration
	// Address is the host and port at which other nodes call this one. The default is a free port
	// on the address that reaches the store.
	Address string
	// Network carries the calls between nodes. The default is the system's.
	Network Network
}

// OptionsFrom reads TARSKI_LEASE and TARSKI_PEER_ADDRESS.
func OptionsFrom(getenv func(string) string) (o Options, err error) {
	o.Address = strings.TrimSpace(getenv("TARSKI_PEER_ADDRESS"))
	if text := strings.TrimSpace(getenv("TARSKI_LEASE")); text != "" {
		if o.Lease, err = value.ParseDuration(text); err != nil || o.Lease < 2*time.Second || o.Lease > time.Hour {
			return o, diag.New("cluster.lease.invalid", "TARSKI_LEASE is %.40q, and must be a duration from 2s to 1h", text)
		}
	}
	return o, nil
}

// Config is what a member runs on.
type Config struct {
	Options
	Store journal.Shared
	// Program is the digest of the node's app.
	Program string
	Host    Host
	Logger  *slog.Logger
}

// Host is the node that a Member acts for. Only Adopt and Answer may take long.
type Host interface {
	// Adopt recovers the work in some shards. Nothing in them starts before it has succeeded.
	Adopt(tenures []*Tenure) error
	// Reconsider says that some tenures have begun or ceased to start attempts.
	Reconsider()
	// Drop forgets shards whose tenures have ended, and returns what each leaves to its next owner.
	Drop(tenures []*Tenure) []Legacy
	// Uses and Allow are the scheduler's side of sharing queues. A guest has no part in that.
	Uses() map[string]queue.Use
	Allow(shares map[string]queue.Share)
	// Contact says whether the last beat reached the store.
	Contact(reached bool)
	// Answer serves another node's call.
	Answer(ctx context.Context, call Incoming) error
}

// Member is one node's membership. It begins as a guest, which executes nothing, and owns shards
// only if it has something to write while no node executes. Its methods are safe for concurrent use.
type Member struct {
	Config
	wire *wire

	session, generation atomic.Int64
	wanting, leaving    atomic.Bool
	// until is when the lease ends, less a margin for clocks that run at different speeds.
	until   atomic.Pointer[time.Time]
	view    atomic.Pointer[view]
	tenures [journal.Shards]atomic.Pointer[Tenure]

	// none stands for the tenure of each shard that it does not own.
	none   *Tenure
	strays strays
	names  names

	// Only the beating goroutine uses these.
	id, count  int64
	self       note
	watch      watch
	ledger     ledger
	bequeathed map[int]*Legacy

	began   time.Time
	hurried chan struct{}
	life    context.Context
	end     context.CancelFunc
	running sync.WaitGroup
}

// New returns a member that listens for other nodes, and has not joined them yet.
func New(c Config) (*Member, error) {
	c.Lease, c.Network = cmp.Or(c.Lease, DefaultLease), cmp.Or[Network](c.Network, new(system))
	m := &Member{Config: c, began: time.Now(), hurried: make(chan struct{}, 1), bequeathed: map[int]*Legacy{}}
	m.life, m.end = context.WithCancel(context.Background())
	m.none = &Tenure{member: m, over: make(chan struct{})}
	m.none.close(true)
	m.strays.all = map[string]stray{}
	m.until.Store(&time.Time{})
	m.view.Store(&view{stale: make(chan struct{})})
	var err error
	if m.wire, err = listen(m); err != nil {
		m.end()
		return nil, err
	}
	host, _ := os.Hostname() // it is only shown
	m.self = note{Host: host, PID: os.Getpid(), Address: m.wire.address, Key: m.wire.key, Program: c.Program, Lease: c.Lease}
	return m, nil
}

// Join makes the first beat, and goes on beating until Close.
func (m *Member) Join(ctx context.Context) error {
	if _, err := m.beat(ctx); err != nil {
		return err
	}
	m.running.Go(m.run)
	return nil
}

// Execute has the member take its part of the shards and the queues, in a numbered session. It
// waits for a beat, so that the others know of it when it returns.
func (m *Member) Execute(ctx context.Context, session int) error {
	// The store keeps the order of programs, so that no restart makes a superseded one the latest.
	key := "generation:" + m.Program
	if _, err := m.Store.Swap(ctx, key, nil, []byte(strconv.Itoa(session))); err != nil {
		return err
	}
	stored, err := m.Store.Get(ctx, key)
	if err != nil {
		return err
	}
	generation, err := strconv.ParseInt(string(stored), 10, 64)
	if err != nil {
		return journal.Corrupt("the setting %q cannot be read", key)
	}
	m.generation.Store(generation)
	m.session.Store(int64(session))
	m.fresh(ctx)
	return nil
}

// Leave has each shard handed over as soon as it has no attempt in flight.
func (m *Member) Leave() {
	m.leaving.Store(true)
	m.hurry()
}

// Close hands over what is left and ends the membership. The host must have no work in progress.
// If the store cannot be reached, the others expel the member once its lease is over.
func (m *Member) Close() error {
	m.Leave()
	m.end()
	m.running.Wait()
	defer m.wire.close()
	if m.id == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), m.Lease)
	defer cancel()
	for _, t := range m.held() {
		t.close(true)
	}
	return errors.Join(m.release(ctx), m.Store.Expel(ctx, m.id, math.MaxInt64))
}

// Check fails unless the lease is surely still in force. The monotonic clock runs on while the
// process is stopped, and the wall clock also while the machine is suspended.
func (m *Member) Check() error {
	now, until := time.Now(), m.until.Load()
	if now.Before(*until) && now.Round(0).Before(until.Round(0)) {
		return nil
	}
	return journal.Unavailable("this node cannot reach the database, and does nothing until it can")
}

// hurry brings the next beat forward.
func (m *Member) hurry() {
	select {
	case m.hurried <- struct{}{}:
	default:
	}
}

// refresh returns the view after v, or v once the member has closed or ctx has ended.
func (m *Member) refresh(ctx context.Context, v *view) *view {
	m.hurry()
	select {
	case <-v.stale:
	case <-ctx.Done():
	case <-m.life.Done():
	}
	return m.view.Load()
}

// fresh returns a view that was read after it was called, if the store can be reached.
func (m *Member) fresh(ctx context.Context) *view {
	return m.refresh(ctx, m.refresh(ctx, m.view.Load()))
}
