package node

import (
	"bytes"
	"cmp"
	"context"
	"sync"

	"github.com/tarski/tarski/internal/history"
	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/queue"
	"github.com/tarski/tarski/internal/record"
	"github.com/tarski/tarski/internal/workflow"
)

// turn is one command's time with a lineage's lock. All that it writes shares one commit: an
// observation, its admissions, and the starts of those that the queue lets go at once.
type turn struct {
	node *Node
	*handle

	// work is what the queue has yet to be told, and freed the slots that it has yet to get back.
	work   []lineage.Work
	freed  []slot
	starts []*start
	// asked has the subjects whose waiters are to be asked even if nothing was written about them.
	asked []string
	logs  []lineage.Log
	// ended has the FIFO effects that keep their places until the turn's commit has landed.
	ended []string

	// unhurried is true if no caller waits for the turn itself.
	unhurried bool
	draft     *journal.Draft
	wake      int64
	tidings

	// room is enough for the lists of most turns.
	room struct {
		work   [4]lineage.Work
		starts [1]*start
	}
}

var turns = sync.Pool{New: func() any { return new(turn) }}

// newTurn returns a turn that nothing may keep once it has ended.
func (n *Node) newTurn(h *handle) *turn {
	t := turns.Get().(*turn)
	t.node, t.handle, t.began = n, h, n.tracer.Now()
	t.work, t.starts = t.room.work[:0], t.room.starts[:0]
	return t
}

func (t *turn) end() {
	*t = turn{}
	turns.Put(t)
}

func (t *turn) take(run command) (refusal error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if err := t.node.load(t.handle, t.node.fenced); err != nil {
		return err
	}
	t.state.Heed(t.node.restoring.latest.Load(), t.node.now())
	if !t.resumed {
		if t.resumed = true; t.tenure != nil {
			t.node.reserve(t.state.TakeOver(t.isRunning, t.node.now()))
		}
		t.state.Resume(t.isRunning, t.node.now())
	}
	t.drive()
	if run != nil {
		refusal = run(t)
		t.state.Guard(refusal)
	}
	t.consultQueue()
	written := t.state.Written()
	t.submit(written)
	t.note(written)
	t.wakeWaiters(written)
	t.publish(written)
	t.rest()
	t.logs = t.state.Logs()
	return refusal
}

// drive gives the lineage's workflow function what is new for it. Like rules it runs whether or
// not the node executes effects, but a node that only looks on, and lacks the code, leaves the run be.
func (t *turn) drive() {
	n, run := t.node, t.state.Run()
	if run == nil || t.state.Detached() || n.catalog.workflows[run.Workflow] == nil && !n.executing.Load() {
		return
	}
	if t.instance == nil {
		t.instance = workflow.New(n.catalog, t.state)
	}
	t.instance.Drive(n.now)
}

// rest lets a function's goroutine go, unless a step is about to answer.
func (h *handle) rest() {
	if h.instance != nil {
		h.awake.Store(len(h.running) > 0 || h.instance.Rest())
	}
}

// consultQueue tells the queue what changed, and does what it says for this lineage.
func (t *turn) consultQueue() {
	for {
		t.drive()
		if t.work = t.state.Changed(t.work); len(t.work) == 0 && len(t.freed) == 0 {
			return
		}
		t.noteEndings()
		directives := t.node.schedule(t.handle, t.work, t.freed)
		t.work, t.freed = t.work[:0], t.freed[:0]
		others := directives[:0]
		for _, d := range directives {
			if d.Lineage == t.name {
				t.obey(d)
			} else {
				others = append(others, d)
			}
		}
		t.node.dispatch(others)
	}
}

func (t *turn) obey(d queue.Directive) {
	n, now := t.node, t.node.now()
	switch d.Action {
	case queue.Start:
		if !t.running[d.Effect] && t.tenure.BeginAttempt() {
			wait := t.waitOf(d.Effect, now)
			if call, started := t.state.Start(d.Effect, n.session, n.tools.Gate, now); started {
				if t.running == nil {
					t.running = map[string]bool{}
				}
				t.running[d.Effect], t.starts = true, append(t.starts, &start{Call: call, freshUntil: d.FreshUntil, wait: wait})
				return
			}
			t.tenure.EndAttempt()
		}
		t.freed = append(t.freed, slot{effect: d.Effect, unused: true})
	case queue.Deny:
		t.state.Deny(d.Effect, n.tools.Gate, now)
	case queue.Saturate:
		t.state.Saturate(d.Effect, now)
	case queue.Room:
		t.state.Place(d.Effect, now)
	case queue.Expire:
		t.state.Abandon(d.Effect, now)
	}
	t.report(d.Effect)
}

// report tells the queue where an effect stands, whether or not that has changed.
func (t *turn) report(effect string) { t.work = append(t.work, t.state.Work(effect)) }

var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// submit hands what the lineage has written to the committer.
func (t *turn) submit(written []*record.Record) {
	if len(written) == 0 {
		t.draft = t.log.Latest()
		return
	}
	sealed, err := t.node.history.Seal(context.Background(), written...)
	if err = cmp.Or(err, record.Check(written)); err != nil {
		t.draft = t.log.Refuse(err)
		return
	}
	data := buffers.Get().(*bytes.Buffer)
	chunks := history.Encode(data, sealed...)
	s := t.state.Summary()
	t.draft = t.log.Append(data.Bytes(), t.state.Head(), journal.Status(s), chunks...)
	t.wake = s.Wake
	t.head.Store(t.state.Head())
	t.active.Store(s.Active)
	if data.Reset(); data.Cap() <= 1<<20 {
		buffers.Put(data)
	}
}

// land waits for the turn's commit.
func (t *turn) land() error {
	if t.unhurried && len(t.starts) == 0 && len(t.ended) == 0 {
		return t.draft.Trail()
	}
	return t.draft.Wait()
}
