package queue

import "time"

// entry is an item with its place. While it runs, Item may be newer than strand and age.
type entry struct {
	Item
	strand  *strand
	age     node[entry] // in partition.entries
	wait    node[entry] // in the line for what it waits for, if there is one; running, in Scheduler.leases
	lease   int64
	started instant

	standing                 standing
	door                     door
	running, removed, denied bool
	// held is true while it has started, and waits for a token of its queue's share to be sent.
	held bool
}

// standing is how an entry counts in its queue.
type standing uint8

const (
	uncounted standing = iota // running, or between strands
	arriving
	saturated
	stalled
	queued // holds one of the max_queued places
	standings
)

func (s *Scheduler) newEntry(effect string) *entry {
	e := s.spareEntries.take()
	e.age.owner, e.age.tie = e, effect
	e.wait.owner, e.wait.tie = e, effect
	return e
}

func (e *entry) lane() *lane { return e.strand.flow.lane }

func (e *entry) directive(a Action) Directive {
	return Directive{Action: a, Effect: e.Effect, Lineage: e.Lineage}
}

func (e *entry) due(now time.Time) bool {
	return e.NotBefore.IsZero() || !now.Round(0).Before(e.NotBefore)
}

// settle puts an entry that is not running where its Item says.
func (s *Scheduler) settle(e *entry) {
	if e.strand != nil && e.moved() {
		s.detach(e)
	}
	if e.strand == nil {
		e.strand = s.join(&e.Item)
		p := e.strand.partition
		first := p.entries.first()
		p.entries.add(&e.age, key{major: e.Order})
		e.lane().queue.ages.add(e.Order, +1)
		if first != nil && e.age.before(&first.age) {
			s.file(first)
		}
	}
	e.readDoor()
	s.file(e)
}

func (e *entry) moved() bool {
	l, p := e.lane(), e.strand.partition
	return e.Order != e.age.major || e.Partition != p.name || e.Tenant != p.tenant.name ||
		e.Policy.Name != l.queue.name || termsOf(e.Policy, e.Metered) != l.terms
}

func (s *Scheduler) forget(e *entry) {
	s.detach(e)
	s.entries.delete(e.Effect)
	s.spareEntries.keep(e)
}

func (s *Scheduler) detach(e *entry) {
	p := e.strand.partition
	wasFirst := p.entries.first() == e
	e.wait.leave()
	e.lane().queue.ages.add(e.age.major, -1)
	e.age.leave()
	e.count(uncounted)
	if next := p.entries.first(); wasFirst && next != nil {
		s.file(next)
	}
	s.relink(p)
	s.part(e.strand)
	e.strand = nil
}

// file puts an entry in the line for what it now waits for.
func (s *Scheduler) file(e *entry) {
	if e.running {
		return
	}
	e.wait.leave()
	switch l := e.lane(); {
	case e.door == refused:
		e.count(saturated)
		l.saturated.add(&e.wait, e.age.key)
	case e.Saturated: // its place is reserved until the log catches up
		e.count(queued)
	case s.stall(e) != "":
		e.count(stalled)
	case e.door == unanswered:
		e.count(arriving)
		l.arrived.add(&e.wait, e.age.key)
	default:
		e.count(queued)
		s.fileQueued(e)
	}
	s.relink(e.strand.partition)
	e.strand.partition.unjam()
}

func (s *Scheduler) fileQueued(e *entry) {
	switch {
	case e.denied || e.ahead() != nil:
	case !e.due(s.clock.latest):
		s.retries.add(&e.wait, key{e.NotBefore.Unix(), int64(e.NotBefore.Nanosecond())})
	case e.lane().fifo:
		e.strand.ready.add(&e.wait, key{^0, e.Order})
	default:
		e.strand.ready.add(&e.wait, key{^e.Priority, e.Order}) // unlike negation, ^ cannot overflow
	}
}

func (e *entry) count(to standing) {
	l := e.lane()
	if l.fifo && e.standing == queued {
		e.strand.partition.ordered--
	}
	if l.fifo && to == queued {
		e.strand.partition.ordered++
	}
	l.queue.counts[e.standing]--
	l.queue.counts[to]++
	e.standing = to
}

// setRunning takes or frees a slot.
func (e *entry) setRunning(running bool) {
	change := -1
	if running {
		change = 1
	}
	e.running = running
	e.wait.leave()
	e.count(uncounted)
	e.strand.partition.running += change
	e.lane().queue.running += change
}
