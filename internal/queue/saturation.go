package queue

import "slices"

// door is how far an entry has come towards one of its queue's max_queued places.
type door uint8

const (
	unanswered door = iota
	refused         // the log says, or is about to say, that it is saturated
	invited         // refused, since told Room, and yet to be seen in the log with it
	entered
)

// Full reports whether a queue is at the max_queued of items whose policy asks for backpressure.
// Such a queue still takes every Put.
func (s *Scheduler) Full(queue string) bool {
	q := s.queues[queue]
	return q != nil && (q.full() || q.share.others().Full)
}

func (q *queue) full() bool {
	return slices.ContainsFunc(q.lanes, func(l *lane) bool { return l.backpressure && l.size > 0 && l.atLimit() })
}

func (l *lane) atLimit() bool {
	return l.queue.counts[queued]+l.queue.share.others().Queued >= l.maxQueued
}

// hasRoom leaves one place to each scheduler that shares the queue, or another's backlog could keep them all.
func (l *lane) hasRoom() bool { return l.queue.counts[queued] == 0 || !l.atLimit() }

// readDoor brings the door up to date with what the log says.
func (e *entry) readDoor() {
	switch {
	case e.Saturated && e.door == invited:
	case e.Saturated: // even one that had entered, if that record was lost
		e.door = refused
	case e.Tried || e.door == invited || e.lane().backpressure:
		e.door = entered
	}
}

// fill gives free places to the oldest entries that lack one, up to the first that must be told.
// Places are given here and not in Put so that they go by age, whatever the order of the calls.
func (s *Scheduler) fill(q *queue) (Directive, bool) {
	for q.counts[arriving]+q.counts[saturated] > 0 {
		oldest := q.jammed.front()
		for _, l := range q.lanes {
			if l.hasRoom() {
				oldest = earlier(oldest, earlier(l.arrived.front(), l.saturated.front()))
			}
		}
		if oldest == nil {
			break
		}
		e := oldest.owner
		if e.door == refused {
			e.door = invited
			s.file(e)
			return e.directive(Room), true
		}
		e.door = entered
		s.file(e)
	}
	return Directive{}, false
}

// refuse saturates the oldest new entry. It comes after the starts, which make room.
func (s *Scheduler) refuse(q *queue) (Directive, bool) {
	var oldest *node[entry]
	for _, l := range q.lanes {
		oldest = earlier(oldest, l.arrived.front())
	}
	if oldest == nil {
		return Directive{}, false
	}
	e := oldest.owner
	e.door = refused
	s.file(e)
	return e.directive(Saturate), true
}
