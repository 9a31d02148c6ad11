package node

import (
	"sync"
	"time"

	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/queue"
	"github.com/tarski/tarski/internal/record"
)

// alarms wakes lineages for their timers and deadlines. The store keeps them in order of time, so
// memory holds only the earliest, however many are pending. The dispatcher's lock guards it.
type alarms struct {
	// next is no later than the earliest wake of any lineage that is not ringing; zero for none.
	next time.Time
	// ringing has the wake of each lineage that is being woken.
	ringing map[string]int64
	// more is true if due lineages were left for when fewer are ringing.
	more bool
	// asking is held from forgetting next until the store has told it again.
	asking sync.Mutex
}

const maxRinging = 512

// first returns the earliest wake that has not been dealt with, or the zero time.
func (a *alarms) first() time.Time {
	first := a.next
	if first.Equal(record.Moment(1)) { // which only asks for a look at the store
		first = time.Time{}
	}
	for _, wake := range a.ringing {
		first = earliest(first, record.Moment(wake))
	}
	return first
}

// alarm notes a lineage's wake, in Unix ms or 0 for none, once it is on disk.
func (n *Node) alarm(wake int64) {
	if wake != 0 {
		n.dispatcher.with(func(*queue.Scheduler) { n.setAlarm(record.Moment(wake)) })
	}
}

func (n *Node) setAlarm(at time.Time) {
	n.alarms.next = earliest(n.alarms.next, at)
	n.dispatcher.needs(at, true)
}

func (n *Node) ringAlarms(always bool) {
	a, d := &n.alarms, &n.dispatcher
	a.asking.Lock()
	defer a.asking.Unlock()
	var ask bool
	d.with(func(*queue.Scheduler) {
		if ask = always || !a.next.IsZero() && !a.next.After(n.now()); ask {
			a.next = time.Time{}
		}
	})
	if !ask {
		return
	}
	broken := n.resident.failures()
	soonest, err := n.owned(n.tenures()).Lineages(n.stopping, journal.Query{Only: journal.Waking, Limit: maxRinging + len(broken) + 1})
	d.mu.Lock()
	defer d.mu.Unlock()
	now := n.now()
	if err != nil {
		n.setAlarm(now.Add(heartbeat))
	}
	for _, s := range soonest {
		switch {
		case s.Status.Wake > now.UnixMilli():
			n.setAlarm(record.Moment(s.Status.Wake))
			return
		case broken[s.Name] != nil:
		case a.ringing[s.Name] != 0 || len(a.ringing) >= maxRinging:
			a.more = true
		default:
			if a.ringing == nil {
				a.ringing = map[string]int64{}
			}
			a.ringing[s.Name] = s.Status.Wake
			n.spawn(func() { n.ring(s.Name) })
		}
	}
}

func (n *Node) ring(name string) {
	_ = n.persist(name, func(t *turn) error { // load and repair have logged any error
		t.state.Wake(n.now())
		return nil
	})
	n.dispatcher.with(func(*queue.Scheduler) {
		a := &n.alarms
		if delete(a.ringing, name); a.more && len(a.ringing) <= maxRinging/2 {
			a.more = false
			n.setAlarm(n.now())
		}
	})
}
