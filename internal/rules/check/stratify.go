package check

import (
	"slices"
	"strings"

	"github.com/tarski/tarski/internal/rules/syntax"
)

// use is one mention of a relation in a body.
type use struct {
	syntax.Span
	relation            *Relation
	negated, aggregated bool
}

func (u use) String() string {
	switch {
	case u.aggregated:
		return "aggregate over " + u.relation.Name
	case u.negated:
		return "not " + u.relation.Name
	}
	return u.relation.Name
}

// stratify finds the strongly connected components by Tarjan's algorithm, which completes each one
// after all that it reads.
func (c *checker) stratify() {
	depth := map[*Relation]int{}
	var stack []*Relation
	var visit func(r *Relation) (lowest int)
	visit = func(r *Relation) int {
		if d, seen := depth[r]; seen {
			return d
		}
		own := len(stack)
		depth[r], stack = own, append(stack, r)
		lowest := own
		for _, u := range c.uses[r] {
			if u.relation.Derived && u.relation.Stratum == nil {
				lowest = min(lowest, visit(u.relation))
			}
		}
		if lowest == own {
			c.addStratum(slices.Clone(stack[own:]))
			stack = stack[:own]
		}
		return lowest
	}
	for _, r := range c.program.Relations {
		if r.Derived {
			visit(r)
		}
	}
}

func (c *checker) addStratum(relations []*Relation) {
	s := &Stratum{ID: len(c.program.Strata), Relations: relations}
	c.program.Strata = append(c.program.Strata, s)
	for _, r := range relations {
		r.Stratum = s
	}
	for _, r := range relations {
		for _, u := range c.uses[r] {
			if u.relation.Stratum != s {
				continue
			}
			s.Recursive = true
			if (u.negated || u.aggregated) && len(c.errs) <= syntax.MaxErrors {
				c.refuseCycle(r, u)
			}
		}
	}
}

// refuseCycle reports the shortest cycle that leaves head by the given use.
func (c *checker) refuseCycle(head *Relation, first use) {
	type step struct {
		from *Relation
		by   use
	}
	reached := map[*Relation]step{first.relation: {head, first}}
	for queue := []*Relation{first.relation}; len(queue) > 0; queue = queue[1:] {
		for _, u := range c.uses[queue[0]] {
			if _, seen := reached[u.relation]; !seen && u.relation.Stratum == head.Stratum {
				reached[u.relation] = step{queue[0], u}
				queue = append(queue, u.relation)
			}
		}
	}
	var names, places []string
	for at := head; len(names) == 0 || at != head; at = reached[at].from {
		names, places = append(names, reached[at].by.String()), append(places, reached[at].by.Pos.String())
	}
	slices.Reverse(names)
	slices.Reverse(places)
	through := `"not"`
	if first.aggregated {
		through = "an aggregate"
	}
	c.errorf(first.Span, "rules.cycle.unstratified", "%s depends on itself through %s: %s -> %s", head.Name, through, head.Name, strings.Join(names, " -> ")).
		WithHint("break the cycle at one of %s", strings.Join(places, ", "))
}
