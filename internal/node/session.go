package node

import (
	"context"
	"encoding/json"
	"iter"
	"slices"

	"github.com/tarski/tarski/internal/app/access"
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
	if err := authoriseStore(ctx, access.Operate); err != nil {
		return 0, err
	}
	if err := n.enter(ctx); err != nil {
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

// recover loads lineages that have work. Every queued item must be known before any starts, or
// FIFO order would not hold.
func (n *Node) recover(active iter.Seq2[journal.Summary, error]) error {
	return n.visit(active, nil, func(name string) error { return n.write(name, nil) })
}

func (n *Node) begin(session int) {
	_ = n.filled.do(func() error { return nil })
	n.dispatcher.with(func(*queue.Scheduler) { n.session, n.dispatcher.enabled = session, n.stopping.Err() == nil })
	n.poll(true)
	n.loop.Go(n.watch)
	n.loop.Go(n.sample)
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

// get reads a stored setting, and leaves v alone if there is none.
func (n *Node) get(ctx context.Context, key string, v any) error {
	stored, err := n.store.Get(ctx, key)
	if stored == nil || err != nil {
		return err
	}
	if err := json.Unmarshal(stored, v); err != nil {
		return journal.Corrupt("the setting %q cannot be read: %w", key, err)
	}
	return nil
}

func (n *Node) put(ctx context.Context, key string, v any) error {
	stored, err := json.Marshal(v)
	if err != nil {
		return err
	}
	return n.fenced.Put(ctx, key, stored)
}
