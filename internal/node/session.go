package node

import (
	"context"
	"iter"
	"slices"
	"time"

	"github.com/tarski/tarski/internal/app/access"
	"github.com/tarski/tarski/internal/headroom"
	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/queue"
)

const sessionKey = "session"

// lastSession is stored under sessionKey.
type lastSession struct {
	Number int `json:"number"`
	// Pacing is there only if the session ended cleanly. On a shared store it is what inherited returns.
	Pacing *queue.Pacing `json:"pacing,omitempty"`
}

// Start begins a session, which executes effects until Close, and returns its number. It first
// recovers what the last session left in flight. Call it at most once.
func (n *Node) Start(ctx context.Context) (int, error) {
	if err := n.enterStore(ctx, access.Operate); err != nil {
		return 0, err
	}
	defer n.leave()
	if err := slices.Clone(n.program.Unlinked).Err(); err != nil {
		return 0, err
	}
	n.executing.Store(true)
	if n.RestorePending() {
		n.log.Warn("the store was restored from a backup, and new admissions are blocked until `tarski restore --end`", "code", lineage.CodeRestored)
	}
	if n.member != nil {
		return n.startShared(ctx)
	}
	return n.startAlone(ctx)
}

func (n *Node) startAlone(ctx context.Context) (int, error) {
	last, err := n.resumePacing(ctx)
	if err != nil {
		return 0, err
	}
	if err := n.put(ctx, sessionKey, lastSession{Number: last + 1}); err != nil {
		return 0, err
	}
	if err := n.recover(n.history.Lineages(ctx, journal.Query{Only: journal.Active})); err != nil {
		return 0, err
	}
	if err := n.loadCalendars(ctx, nil); err != nil {
		return 0, err
	}
	n.begin(last + 1)
	if !n.deployedEverywhere() {
		n.spawn(func() { n.activate(n.history.Lineages(n.stopping, journal.Query{})) })
	}
	return last + 1, nil
}

// startShared leaves recovery to Adopt, as the node gets its shards.
func (n *Node) startShared(ctx context.Context) (int, error) {
	var this lastSession
	if err := amend(ctx, n, sessionKey, func(last *lastSession) bool {
		this = lastSession{Number: last.Number + 1, Pacing: n.inherited(*last)}
		*last = this
		return true
	}); err != nil {
		return 0, err
	}
	n.dispatcher.with(func(s *queue.Scheduler) {
		s.Share(func(tenant string) bool { return !n.member.Tenure(tenant).Dispatches() }, n.now())
		s.Resume(this.Pacing, n.now())
	})
	n.begin(this.Number)
	if err := n.member.Execute(ctx, this.Number); err != nil {
		return 0, err
	}
	n.loop.Go(n.followControls)
	return this.Number, nil
}

// inherited returns the pacing that a store had when it became shared. Every session passes that on
// as it is, since any of them may be the first to have a shard.
func (n *Node) inherited(last lastSession) *queue.Pacing {
	switch {
	case last.Pacing != nil:
		return last.Pacing
	case last.Number == 0:
		return &queue.Pacing{}
	}
	// It was moved here after a crash.
	return &queue.Pacing{At: n.now(), SinceCrash: new(time.Duration)}
}

// recover loads lineages that have work. Every queued item must be known before any starts, or
// FIFO order would not hold.
func (n *Node) recover(active iter.Seq2[journal.Summary, error]) error {
	return n.visit(active, nil, func(name string) error { return n.write(name, nil) })
}

func (n *Node) begin(session int) {
	_ = n.filled.do(func() error { return nil })
	n.dispatcher.with(func(*queue.Scheduler) { n.session, n.dispatcher.enabled = session, n.stopping.Err() == nil })
	n.startDue(true)
	n.loop.Go(n.watch)
	n.loop.Go(n.sample)
	n.loop.Go(n.scrub)
	n.loop.Go(func() {
		defer headroom.Keep()()
		<-n.stopping.Done()
	})
}

// resumePacing has rates go on from where the last session left them, and returns its number.
func (n *Node) resumePacing(ctx context.Context) (int, error) {
	if n.member != nil {
		return 0, nil // each shard brings its own
	}
	var last lastSession
	err := n.get(ctx, sessionKey, &last)
	if last.Number > 0 {
		n.dispatcher.with(func(s *queue.Scheduler) { s.Resume(last.Pacing, n.now()) })
	}
	return last.Number, err
}

// Session returns the number of the session, or 0 if the node executes nothing.
func (n *Node) Session() (session int) {
	n.dispatcher.with(func(*queue.Scheduler) { session = n.session })
	return session
}

func (n *Node) endSession() error {
	if n.member != nil {
		return n.member.Close()
	}
	if n.Session() == 0 {
		return nil
	}
	var pacing queue.Pacing
	n.dispatcher.with(func(s *queue.Scheduler) { pacing = s.Pacing(n.now()) })
	return n.put(context.Background(), sessionKey, lastSession{Number: n.session, Pacing: &pacing})
}
