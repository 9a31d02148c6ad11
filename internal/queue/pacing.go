package queue

import (
	"cmp"
	"slices"
	"time"
)

// Pacing is the state of the buckets that are not full, to carry rates across a clean stop.
type Pacing struct {
	At time.Time `json:"at"`
	// SinceCrash is how long before At every bucket last counted as empty, if one ever did.
	SinceCrash *time.Duration `json:"since_crash,omitempty"`
	Queues     []Debt         `json:"queues,omitempty"`
	Tenants    []Debt         `json:"tenants,omitempty"`
}

// Debt is what one bucket lacks: it earns a token each Interval, and is full after Refill.
type Debt struct {
	Name     string        `json:"name"`
	Interval time.Duration `json:"interval"`
	Refill   time.Duration `json:"refill"`
}

// Pacing returns what Resume needs after a clean stop.
func (s *Scheduler) Pacing(now time.Time) Pacing {
	s.clock.advance(now)
	p := Pacing{At: s.clock.last.Round(0)}
	if since := time.Duration(s.clock.now - s.clock.crashed); since < longest {
		p.SinceCrash = &since
	}
	for name, q := range s.queues {
		for _, b := range q.buckets() {
			p.Queues = append(p.Queues, b.debt(name, s.clock.now))
		}
	}
	for name, a := range s.quotas.accounts.all {
		p.Tenants = append(p.Tenants, a.bucket.debt(name, s.clock.now))
	}
	p.Queues, p.Tenants = deepest(p.Queues), deepest(p.Tenants)
	return p
}

func (b *bucket) debt(name string, now instant) Debt {
	return Debt{name, time.Duration(b.interval), time.Duration(b.full - now)}
}

// deepest returns the largest debt for each name and interval, sorted.
func deepest(debts []Debt) []Debt {
	debts = slices.DeleteFunc(debts, func(d Debt) bool { return d.Refill <= 0 })
	slices.SortFunc(debts, func(a, b Debt) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Interval, b.Interval), cmp.Compare(b.Refill, a.Refill))
	})
	return slices.CompactFunc(debts, func(a, b Debt) bool { return a.Name == b.Name && a.Interval == b.Interval })
}

// Resume carries rates over from the last run. Call it before the first Next that they should
// bind, and before or after Put and SetControl. After a crash pass nil: every bucket then counts as
// emptied now. A new store needs no call.
func (s *Scheduler) Resume(p *Pacing, now time.Time) {
	s.clock.advance(now)
	if p == nil {
		s.clock.crashed = s.clock.now
		return
	}
	stopped := s.clock.now - span(max(now.Sub(p.At), 0))
	if p.SinceCrash != nil {
		s.clock.crashed = max(s.clock.crashed, stopped-span(*p.SinceCrash))
	}
	for _, d := range p.Queues {
		q := s.queue(d.Name)
		q.carried = append(slices.DeleteFunc(q.carried, func(b bucket) bool { return b.full <= s.clock.now }), d.bucket(stopped))
		for _, l := range q.lanes {
			l.inherit(q.carried, s.clock.now)
		}
	}
	for _, d := range p.Tenants {
		if a := s.quotas.open(d.Name); a != nil {
			a.bucket.inherit(d.bucket(stopped), s.clock.now)
			s.quotas.close(a)
		}
	}
}

func (d Debt) bucket(at instant) bucket {
	return bucket{pace: pace{interval: span(d.Interval)}, full: at + span(d.Refill)}
}
