package queue

import "time"

// Reconsider asks again which tenants are withheld.
func (s *Scheduler) Reconsider(now time.Time) {
	s.clock.advance(now)
	for _, e := range s.entries.all {
		s.file(e)
	}
}

// RemoveTenants is Remove for every item of some tenants.
func (s *Scheduler) RemoveTenants(gone func(tenant string) bool) {
	var effects []string
	for effect, e := range s.entries.all {
		if gone(e.Tenant) {
			effects = append(effects, effect)
		}
	}
	for _, effect := range effects {
		s.Remove(effect)
	}
}

// stall returns why an entry may not start, whatever its queue does.
func (s *Scheduler) stall(e *entry) string {
	if e.Stalled == "" && s.withheld != nil && s.withheld(e.Tenant) {
		return "handover"
	}
	return e.Stalled
}
