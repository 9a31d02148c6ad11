package engine

import (
	"slices"

	"github.com/tarski/tarski/internal/rules/check"
)

// direction says whether a pass looks for matches that were lost or for those that were gained.
type direction uint8

const (
	lost direction = iota
	gained
)

// delta is what a match adds to a count.
func (d direction) delta() int { return 2*int(d) - 1 }

// view is the flags through which a condition sees its relation, in each direction.
type view [2]flags

// A match is found from the first of its conditions that changed, so it is found once: those ahead
// of that one are seen unchanged, and the rest as they were, or as they will be.
// Within recursion the same goes for each round, after the changes from earlier strata are done with.
var (
	unchanged    = view{throughout, throughout}
	eitherSide   = view{before, after}
	lowerStratum = view{throughout, after}
	pastRounds   = view{after | aged, after | aged}
	current      = view{after, after}
)

// variant is one way into a rule: from the changes to one of its conditions, or from nothing.
type variant struct {
	// trigger is nil in a variant that finds every match.
	trigger *condition
	// head is the trigger's place among the stratum's heads, in a variant for rounds.
	head   int
	unpack pattern
	// atoms has what must not be empty for anything to come of it.
	atoms []viewed
	chain step
}

type viewed struct {
	*condition
	view view
}

// addStratum plans some rules and puts them next in the order of evaluation.
func (c *compiler) addStratum(rules []*rule, source *check.Stratum) {
	s := &stratum{source: source}
	for _, r := range rules {
		if !slices.Contains(s.heads, r.head) {
			s.heads = append(s.heads, r.head)
		}
	}
	for _, r := range rules {
		c.addVariants(s, r)
		if s.recursive() && creates(s, r) && (s.creator == nil || r.source.Text < s.creator.Text) {
			s.creator = r.source
		}
	}
	s.id, c.strata = len(c.strata), append(c.strata, s)
	if slices.ContainsFunc(s.whole, func(v *variant) bool { return len(v.atoms) == 0 }) {
		c.unprompted = append(c.unprompted, s)
	}
	if s.rescansClock || s.readsClock && s.creator != nil {
		c.clocked = append(c.clocked, s)
	}
}

func (s *stratum) recursive() bool { return s.source != nil && s.source.Recursive }

func (s *stratum) owns(c *condition) bool { return slices.Contains(s.heads, c.relation) }

func (s *stratum) read(rel *relation) {
	if !slices.Contains(rel.readers, s) {
		rel.readers = append(rel.readers, s)
	}
}

func (c *compiler) addVariants(s *stratum, r *rule) {
	s.whole = append(s.whole, c.variant(s, r, nil, seenAs(r.body, current)))
	for i, trigger := range r.body {
		s.readsClock = s.readsClock || trigger.kind == passing
		if trigger.relation == nil {
			s.rescan(trigger)
			continue
		}
		var pending []viewed
		for j, other := range r.body {
			if j != i || trigger.kind == passing || trigger.kind == aggregating {
				pending = append(pending, viewed{other, s.viewOf(other, trigger, j < i)})
			}
		}
		variants := []*variant{}
		for _, shortcut := range c.shortcuts(r, trigger) {
			variants = append(variants, c.variant(s, r, trigger, append(seenAs(shortcut, eitherSide), pending...)))
		}
		if s.owns(trigger) {
			s.rounds = append(s.rounds, variants...)
		} else {
			s.changes = append(s.changes, variants...)
			s.read(trigger.relation)
		}
	}
}

func (s *stratum) viewOf(c, trigger *condition, ahead bool) view {
	switch {
	case !s.owns(trigger) && ahead:
		return unchanged
	case !s.owns(trigger):
		return eitherSide
	case !s.owns(c):
		return lowerStratum
	case ahead:
		return pastRounds
	}
	return current
}

func seenAs(body []*condition, v view) []viewed {
	seen := make([]viewed, len(body))
	for i, c := range body {
		seen[i] = viewed{c, v}
	}
	return seen
}

// rescan notes all that an aggregate reads, if it is not maintained.
func (s *stratum) rescan(c *condition) {
	if c.kind != aggregating {
		return
	}
	for _, r := range c.aggregate.rules {
		for _, inner := range r.body {
			switch {
			case inner.kind == passing:
				s.rescansClock = true
			case inner.relation == nil:
				s.rescan(inner)
			default:
				s.rescanned = append(s.rescanned, inner.relation)
				s.read(inner.relation)
			}
		}
	}
}

func (c *compiler) variant(s *stratum, r *rule, trigger *condition, pending []viewed) *variant {
	v, o := &variant{trigger: trigger}, orderer{compiler: c, stratum: s, rule: r, bound: varSet{}, pending: pending}
	if trigger != nil {
		v.head, v.unpack = slices.Index(s.heads, trigger.relation), o.pattern(trigger.args)
		o.noteScans = s.owns(trigger)
	}
	for _, p := range pending {
		if p.kind == matching {
			v.atoms = append(v.atoms, p)
		}
	}
	v.chain = o.chain()
	return v
}
