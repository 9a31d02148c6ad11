package queue

import "time"

// grant starts a running entry's lease afresh. A policy without a lease has none to lose.
func (s *Scheduler) grant(e *entry) {
	if e.lease <= 0 {
		return
	}
	if renew := s.clock.now + e.lease/3; s.leases.front() == nil || renew < s.renewBy {
		s.renewBy = renew
	}
	s.leases.add(&e.wait, key{s.clock.now + e.lease, s.turn().major})
}

// Renew renews every lease that has not run out.
func (s *Scheduler) Renew(now time.Time) {
	s.clock.advance(now)
	var held []*entry
	for e := s.leases.first(); e != nil; e = s.leases.first() {
		e.wait.leave()
		held = append(held, e)
	}
	s.renewBy = never
	for _, e := range held {
		if e.wait.major > s.clock.now {
			s.grant(e)
		} else {
			s.leases.add(&e.wait, e.wait.key)
		}
	}
}

// RenewBy returns when Renew is next needed: no later than a third of the way through any lease.
func (s *Scheduler) RenewBy() (time.Time, bool) {
	if s.leases.front() == nil || s.renewBy == never {
		return time.Time{}, false
	}
	return s.clock.wall(s.renewBy), true
}
