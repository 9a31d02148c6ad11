package node

import (
	"context"

	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/lineage"
)

// A command runs on state that is ahead of the disk, so that commands need not wait for each
// other's commits. Its answer, even a refusal, is held back until that state has landed. If it
// does not land, the lineage is dropped and read again.

// command changes a lineage that is locked, loaded and resumed.
type command func(t *turn) error

// write runs a command, which may be nil, and returns once all that it saw and did is on disk.
func (n *Node) write(name string, run command) error {
	h := n.resident.hold(name)
	defer n.resident.release(h)
	return n.writeTo(h, run)
}

// writeFor is write for a caller that Close does not yet wait for. The command may not be nil.
func (n *Node) writeFor(ctx context.Context, name string, run command) error {
	if err := n.enter(ctx); err != nil {
		return err
	}
	defer n.leave()
	return n.write(name, func(t *turn) error {
		t.caller = ctx
		return run(t)
	})
}

// writeTo is write for a lineage that the caller holds.
func (n *Node) writeTo(h *handle, run command) error {
	if err := h.tenure.Enter(); err != nil {
		return err
	}
	defer h.tenure.Leave()
	if err := n.deploy(); err != nil {
		return err
	}
	t := n.newTurn(h)
	defer t.end()
	refusal := t.take(run)
	err := t.land()
	t.launch(err == nil)
	if t.tell(err); err != nil {
		if err = n.overtaken(h, err); !journal.IsDeleted(err) {
			n.repair(h, err)
		}
		return err
	}
	t.vacate()
	n.alarm(t.wake)
	n.considerSnapshot(h)
	t.logDev()
	return refusal
}

// read shows a lineage to look, and returns once all that it saw is on disk. It writes nothing.
func (n *Node) read(name string, look func(h *handle) error) error {
	h := n.resident.hold(name)
	defer n.resident.release(h)
	if moved(h.tenure.Check()) {
		// Only its owner knows when a lineage changes, so another's is read afresh and not kept.
		return n.show(&handle{name: name, tenure: h.tenure, attended: n.member.Attended()}, look)
	}
	return n.readHeld(h, look)
}

// readHeld is read for a lineage that the caller holds, and that must be this node's.
func (n *Node) readHeld(h *handle, look func(h *handle) error) error {
	if err := h.tenure.Check(); err != nil {
		return err
	}
	return n.show(h, look)
}

func (n *Node) show(h *handle, look func(h *handle) error) error {
	var seen *journal.Draft
	err := func() error {
		h.mu.Lock()
		defer h.mu.Unlock()
		if err := n.load(h, n.store); err != nil || look == nil {
			return err
		}
		seen = h.log.Latest()
		return look(h)
	}()
	if lost := seen.Wait(); lost != nil {
		return n.overtaken(h, lost)
	}
	return err
}

// load reads a locked lineage if it is not in memory, or if a commit of it has failed.
func (n *Node) load(h *handle, from journal.Store) error {
	if h.deleted != nil || h.state != nil && !h.log.Broken() {
		return h.deleted
	}
	// Others wait for the same load, so no one caller's context may end it.
	ctx := context.Background()
	s, err := from.Lineage(ctx, h.name)
	if journal.IsDeleted(err) {
		n.bury(h, err)
	}
	if err != nil {
		return n.unloadable(h.name, err)
	}
	s.Name = h.name
	state, saved, err := n.history.Load(ctx, s, n.programOf(h.name))
	if err != nil {
		if s.Status.Detached {
			return err // nothing in a fork or import runs, so nobody else is troubled
		}
		return n.unloadable(h.name, err)
	}
	work := h.withdrawals()
	h.dropInstance()
	h.unsettleSubscribers()
	h.state, h.log, h.resumed = state, n.committer.Log(s), false
	n.census.loaded(h)
	h.head.Store(s.Tip.Head)
	h.snapshot.saved.Store(saved)
	h.active.Store(s.Status.Active)
	state.Recall(lineage.Summary(s.Status))
	if work = state.Changed(work); len(work) > 0 {
		n.dispatch(n.schedule(h, work, nil))
	}
	return nil
}

// withdrawals takes out of the queue what a state that is being dropped may have put there.
func (h *handle) withdrawals() (work []lineage.Work) {
	for effect := range h.ending {
		work = append(work, lineage.Gone(effect))
	}
	clear(h.ending)
	if h.state != nil {
		for e := range h.state.Effects(lineage.Filter{State: "open"}, func(string) bool { return true }) {
			work = append(work, lineage.Gone(e.ID))
		}
	}
	return work
}

func (n *Node) programOf(name string) *lineage.Program {
	if lineage.IsSystem(name) {
		return n.system
	}
	return n.program
}

func (n *Node) unloadable(name string, err error) error {
	if !passing(err) && !journal.IsDeleted(err) && n.resident.fail(name, err) {
		n.log.Error("a lineage cannot be loaded; the others go on", "lineage", name, "error", err)
	}
	return err
}
