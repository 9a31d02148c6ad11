package rulestest

import (
	"slices"

	"github.com/tarski/tarski/internal/rules/check"
)

// waits returns the times to come that a body gives to passed, where none of its other conditions
// fails. Those that may come to hold with time are left out: a passed, and for the times inside an
// aggregate, any other aggregate over time that its group does not come from.
func (n *naive) waits(body []check.Literal, from match) []int64 {
	var times []int64
	for _, l := range body {
		if !readsClock(l) {
			continue
		}
		_, inAggregate := l.(*check.Aggregate)
		others := slices.DeleteFunc(slices.Clone(body), func(other check.Literal) bool {
			if p, ok := other.(*check.Passed); ok {
				return other == l || !p.Negated
			}
			return other == l || inAggregate && readsClock(other) && !leadsTo(body, other, l)
		})
		for _, m := range n.matches(others, from) {
			if !m.knows(l.Needs()) {
				continue
			}
			if inAggregate {
				times = append(times, n.waits(l.(*check.Aggregate).Body, m)...)
			} else if at := l.(*check.Passed).Time.Eval(m.values).Int(); at > n.time {
				times = append(times, at)
			}
		}
	}
	return times
}

func readsClock(l check.Literal) (found bool) {
	check.Walk([]check.Literal{l}, func(l check.Literal) {
		_, isPassed := l.(*check.Passed)
		found = found || isPassed
	})
	return found
}

// leadsTo reports whether one literal needs the value that another computes, however indirectly.
func leadsTo(body []check.Literal, from, to check.Literal) bool {
	return slices.ContainsFunc(body, func(l check.Literal) bool {
		_, isAtom := l.(*check.Atom)
		feeds := !isAtom && slices.ContainsFunc(check.Gives(l), func(v int) bool { return slices.Contains(to.Needs(), v) })
		return feeds && (l == from || leadsTo(body, from, l))
	})
}
