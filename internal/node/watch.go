package node

import (
	"time"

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
			n.resident.evictIdle()
			n.checkGates()
		}
		n.startDue(false)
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

// startDue starts all that is due. With thorough, it asks the store for the next wake afresh.
func (n *Node) startDue(thorough bool) {
	d := &n.dispatcher
	d.busy.Add(1)
	defer d.done()
	var directives []queue.Directive
	d.with(func(s *queue.Scheduler) {
		now := n.now()
		s.Renew(now)
		directives = d.directives(now)
	})
	n.dispatch(directives)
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

// earliest takes the zero time for never.
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
