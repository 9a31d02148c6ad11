package queue

import (
	"maps"
	"slices"
	"strings"

	"github.com/tarski/tarski/internal/effect"
)

// Status is one queue at a glance. Each open item is in one of the four counts.
type Status struct {
	Name      string `json:"name"`
	Queued    int    `json:"queued"`
	InFlight  int    `json:"in_flight"`
	Saturated int    `json:"saturated"`
	Stalled   int    `json:"stalled"`
	// Concurrency and Rate are the control's, else as declared, else those of the newest policy
	// that still has items. They are 0 and "" for no limit.
	Concurrency int    `json:"concurrency"`
	Rate        string `json:"rate"`
	Paused      bool   `json:"paused"`
	// Full says that the queue is asking for backpressure.
	Full bool `json:"full"`
}

// Queues returns, by name, every queue that is declared or has items or a control.
func (s *Scheduler) Queues(declared map[string]*effect.QueuePolicy) []Status {
	names := slices.Collect(maps.Keys(declared))
	for name, q := range s.queues {
		if declared[name] == nil && (len(q.tenants.all) > 0 || q.control != Control{}) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	all := make([]Status, len(names))
	for i, name := range names {
		q := s.queue(name)
		shown := q.shownTerms(declared[name])
		all[i] = Status{
			Name: name, Queued: q.waiting(), InFlight: q.running,
			Saturated: q.counts[saturated], Stalled: q.counts[stalled],
			Rate: q.control.rate(shown.rate).String(), Paused: q.control.Paused, Full: s.Full(name),
		}
		if n := q.control.concurrency(shown.concurrency); n != unlimited {
			all[i].Concurrency = n
		}
	}
	return all
}

// Sum adds the counts of one more scheduler to those of others that share its queues. It changes all.
func Sum(all, more []Status) []Status {
	for _, q := range more {
		i, found := slices.BinarySearchFunc(all, q.Name, func(s Status, name string) int { return strings.Compare(s.Name, name) })
		if !found {
			all = slices.Insert(all, i, q)
			continue
		}
		s := &all[i]
		s.Queued, s.InFlight, s.Saturated, s.Stalled = s.Queued+q.Queued, s.InFlight+q.InFlight, s.Saturated+q.Saturated, s.Stalled+q.Stalled
		s.Full = s.Full || q.Full
	}
	return all
}

func (q *queue) shownTerms(declared *effect.QueuePolicy) terms {
	if declared != nil {
		return termsOf(declared, false)
	}
	for _, l := range slices.Backward(q.lanes) {
		if l.size > 0 {
			return l.terms
		}
	}
	return terms{}
}
