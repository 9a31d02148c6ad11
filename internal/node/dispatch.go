package node

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/tarski/tarski/internal/app"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/queue"
	"github.com/tarski/tarski/internal/record"
)

// dispatcher guards the scheduler, and counts the work in progress. Its lock comes after a lineage's.
type dispatcher struct {
	mu        sync.Mutex
	scheduler *queue.Scheduler
	// quiescing keeps enabled false for good.
	enabled, quiescing bool
	// gated has, for each gate, the lineage of each effect that waits on it.
	gated map[lineage.GateWait]map[string]string
	// backpressured names the queues that can refuse an append.
	backpressured []string

	// The watch goroutine sleeps until deadline, or a kick.
	deadline time.Time
	kicks    chan struct{}

	busy atomic.Int64
	// quiet, if anyone waits for it, is closed when busy falls to 0.
	quiet chan struct{}
	// damage tells whoever waits of a commit that failed on it. Such work is tried for ever, and never falls quiet.
	damage chan error
}

func (d *dispatcher) init(a *app.App) {
	d.scheduler, d.kicks = queue.New(a.Quotas), make(chan struct{}, 1)
	d.damage = make(chan error)
	d.gated = map[lineage.GateWait]map[string]string{}
	for name, policy := range a.Queues {
		if policy.Backpressure {
			d.backpressured = append(d.backpressured, name)
		}
	}
}

func (d *dispatcher) with(use func(*queue.Scheduler)) {
	d.mu.Lock()
	defer d.mu.Unlock()
	use(d.scheduler)
}

func (d *dispatcher) kick() {
	select {
	case d.kicks <- struct{}{}:
	default:
	}
}

// needs has the watch goroutine awake by the given time. The caller holds the lock.
func (d *dispatcher) needs(at time.Time, ever bool) {
	if ever && at.Before(d.deadline) {
		d.deadline = at
		d.kick()
	}
}

func (d *dispatcher) done() {
	if d.busy.Add(-1) > 0 {
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.quiet != nil {
		close(d.quiet)
		d.quiet = nil
	}
}

// whenQuiet returns nil if no work is in progress, else a channel that is closed when that may be so.
// The caller holds the lock.
func (d *dispatcher) whenQuiet() <-chan struct{} {
	if d.busy.Load() == 0 {
		return nil
	}
	if d.quiet == nil {
		d.quiet = make(chan struct{})
	}
	return d.quiet
}

func (d *dispatcher) awaitQuiet() {
	for {
		d.mu.Lock()
		quiet := d.whenQuiet()
		d.mu.Unlock()
		if quiet == nil {
			return
		}
		<-quiet
	}
}

// slot is one that an effect gives back. It is unused if no attempt was made in it.
type slot struct {
	effect string
	unused bool
}

// schedule tells the scheduler of a locked lineage's work and freed slots, and returns what it
// then asks for, in any lineage. The caller must see each directive obeyed.
func (n *Node) schedule(h *handle, work []lineage.Work, freed []slot) []queue.Directive {
	d := &n.dispatcher
	d.mu.Lock()
	defer d.mu.Unlock()
	now := n.now()
	if h.tenure.Ended() {
		work = nil
	}
	for i := range work {
		w := &work[i]
		running := h.running[w.Effect]
		switch {
		case w.Gone && running:
		case w.Gone && h.ending[w.Effect] != nil:
			d.scheduler.Stall(w.Effect, record.InFlight.String(), now)
		case w.Gone:
			d.scheduler.Remove(w.Effect)
		default:
			if running && w.Stalled == "" {
				w.Stalled = record.InFlight.String()
			}
			d.scheduler.Put(w.Item, now)
		}
		if w.Gate != nil {
			if d.gated[*w.Gate] == nil {
				d.gated[*w.Gate] = map[string]string{}
			}
			d.gated[*w.Gate][w.Effect] = h.name
		}
	}
	for _, s := range freed {
		if s.unused {
			d.scheduler.Forgo(s.effect, now)
		} else {
			d.scheduler.Release(s.effect, now)
		}
	}
	return d.directives(now)
}

// directives returns all that the scheduler asks for. The caller holds the lock.
func (d *dispatcher) directives(now time.Time) (directives []queue.Directive) {
	if !d.enabled {
		return nil
	}
	for {
		directive, ok := d.scheduler.Next(now)
		if !ok {
			break
		}
		directives = append(directives, directive)
	}
	d.needs(d.scheduler.Wake(now))
	d.needs(d.scheduler.RenewBy())
	return directives
}

// dispatch has directives obeyed in the background, so that no lineage waits for another's lock.
func (n *Node) dispatch(directives []queue.Directive) {
	for len(directives) > 0 {
		run := 1
		for run < len(directives) && directives[run].Lineage == directives[0].Lineage {
			run++
		}
		own := directives[:run]
		directives = directives[run:]
		n.spawn(func() { n.obey(own[0].Lineage, own) })
	}
}

// obey does what each directive says, once. If that commit fails, reloading puts the queue right.
func (n *Node) obey(name string, directives []queue.Directive) {
	_ = n.persist(name, func(t *turn) error { // load and repair have logged any error
		for _, d := range directives {
			var stale bool
			n.dispatcher.with(func(s *queue.Scheduler) { stale = d.Action == queue.Start && s.Behind(d.Effect) })
			if stale {
				t.freed = append(t.freed, slot{effect: d.Effect, unused: true})
			} else {
				t.obey(d)
			}
		}
		directives = nil
		return nil
	})
	n.dispatcher.with(func(s *queue.Scheduler) {
		// The lineage cannot be loaded: its items must not keep slots from others.
		for _, d := range directives {
			if s.Remove(d.Effect); d.Action == queue.Start {
				s.Release(d.Effect, n.now())
				n.dispatcher.kick()
			}
		}
	})
}
