package node

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/tarski/tarski/internal/app/access"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/queue"
)

// heartbeat bounds every sleep, so that a jump of the wall clock or a changed credential is noticed.
const heartbeat = time.Second

// watch does whatever time alone makes due, until the node stops.
func (n *Node) watch() {
	d := &n.dispatcher
	timer := time.NewTimer(0)
	defer timer.Stop()
	for beat := time.Now(); ; {
		select {
		case <-n.stopping.Done():
			return
		case <-timer.C:
		case <-d.kicks:
		}
		if time.Since(beat) >= heartbeat {
			beat = time.Now()
			n.resident.sweep()
			n.checkGates()
		}
		n.poll(false)
		d.with(func(s *queue.Scheduler) {
			now := n.now()
			if d.deadline = now.Add(heartbeat); d.enabled {
				d.deadline = earliest(d.deadline, n.nextDue(now))
			}
			if renew, leased := s.RenewBy(); leased {
				d.deadline = earliest(d.deadline, renew)
			}
			timer.Reset(d.deadline.Sub(now))
		})
	}
}

// poll starts all that is due. With thorough, it asks the store for the next wake afresh.
func (n *Node) poll(thorough bool) {
	d := &n.dispatcher
	d.busy.Add(1)
	defer d.done()
	var directives []queue.Directive
	d.with(func(s *queue.Scheduler) {
		now := n.now()
		s.Renew(now)
		directives = d.directives(now)
	})
	n.delegate(directives)
	n.ringAlarms(thorough)
	n.turnCalendars()
	n.sweepIfDue()
}

// nextDue returns when time alone next brings work, or the zero time. The caller holds the dispatcher's lock.
func (n *Node) nextDue(now time.Time) time.Time {
	next := n.alarms.next
	if wake, waiting := n.dispatcher.scheduler.Wake(now); waiting {
		next = earliest(next, wake)
	}
	for _, c := range n.calendars {
		if c.waits() {
			next = earliest(next, c.next)
		}
	}
	return next
}

// NextDue returns when time alone next brings work, or the zero time. Call Idle first to have it exact.
func (n *Node) NextDue() (next time.Time) {
	n.dispatcher.with(func(*queue.Scheduler) { next = n.nextDue(n.now()) })
	return next
}

// earliest takes the zero time for never.
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// checkGates unblocks the effects whose credential has appeared or changed.
func (n *Node) checkGates() {
	d := &n.dispatcher
	var waits []lineage.GateWait
	d.with(func(*queue.Scheduler) { waits = slices.Collect(maps.Keys(d.gated)) })
	for _, wait := range waits {
		if gate := n.tools.Gate(wait.Tool, wait.Resource, wait.Tenant); gate.Code != "" || wait.Stamp != "" && gate.Stamp == wait.Stamp {
			continue
		}
		byLineage := map[string][]string{}
		d.with(func(*queue.Scheduler) {
			d.busy.Add(1)
			for effect, name := range d.gated[wait] {
				byLineage[name] = append(byLineage[name], effect)
			}
			delete(d.gated, wait)
		})
		for name, effects := range byLineage {
			n.spawn(func() { n.ungate(name, effects, wait) })
		}
		d.done()
	}
}

func (n *Node) ungate(name string, effects []string, wait lineage.GateWait) {
	_ = n.persist(name, func(t *turn) error { // load and repair have logged any error
		for _, effect := range effects {
			t.state.Ungate(effect, wait, n.now())
		}
		return nil
	})
}

// Idle returns once nothing is in flight, all is on disk, and nothing more is due within the given time.
func (n *Node) Idle(ctx context.Context, within time.Duration) error {
	if err := authoriseStore(ctx, access.Read); err != nil {
		return err
	}
	_, err := everywhere(ctx, n, idleRequest{within})
	return err
}

type idleRequest struct{ Within time.Duration }

func (idleRequest) kind() kind { return kind{"idle", true} }

func (r idleRequest) run(ctx context.Context, n *Node) (struct{}, error) {
	return struct{}{}, n.idleHere(ctx, r.Within)
}

func (n *Node) idleHere(ctx context.Context, within time.Duration) error {
	if n.Session() == 0 {
		return diag.New("runtime.not_started", "this process executes no effects").WithClass(diag.Conflict)
	}
	for {
		if err := n.enter(ctx); err != nil {
			return err
		}
		n.checkGates()
		n.poll(true)
		n.leave()

		var quiet <-chan struct{}
		var now, next time.Time
		var awaitsOthers bool
		n.dispatcher.with(func(s *queue.Scheduler) {
			now = n.now()
			quiet, next = n.dispatcher.whenQuiet(), n.nextDue(now)
			awaitsOthers = n.member != nil && (n.member.Recovering() || s.Unserved() || !n.dispatcher.enabled)
		})
		var due <-chan time.Time
		if quiet == nil && awaitsOthers {
			due = time.After(pause / 10)
		} else if quiet == nil {
			if next.IsZero() || next.Sub(now) > within {
				return nil
			}
			due = time.After(min(next.Sub(now), heartbeat))
		}
		select {
		case <-quiet:
		case err := <-n.dispatcher.damage:
			return err
		case <-due:
		case <-ctx.Done():
		case <-n.stopping.Done():
		}
	}
}
