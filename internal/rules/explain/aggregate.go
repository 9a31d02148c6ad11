package explain

import (
	"slices"

	"github.com/tarski/tarski/internal/rules/check"
	"github.com/tarski/tarski/internal/rules/scalar"
	"github.com/tarski/tarski/internal/value"
)

// MaxMembers is how many of an aggregate's matches a proof shows.
const MaxMembers = 50

// group is an aggregate with values for its shared variables.
type group struct {
	aggregate *check.Aggregate
	key       string
}

// total is what a Bind or an Aggregate came to.
type total struct {
	value  value.Value
	exists bool
	err    error
}

func (m *match) group(a *check.Aggregate) group {
	return group{a, m.key(value.Row(m.vars).Pick(a.Group))}
}

// inside starts a search for the matches of an aggregate's body.
func (m *match) inside(a *check.Aggregate) *match {
	inner := m.newMatch(a.Body, len(m.vars))
	for _, v := range a.Group {
		inner.vars[v], inner.states[v] = m.vars[v], set
	}
	return inner
}

// compute evaluates a Bind or an Aggregate.
func (m *match) compute(l check.Literal) total {
	a, ok := l.(*check.Aggregate)
	if !ok {
		v, err := l.(*check.Bind).Expr.Eval(m.vars)
		return total{v, err == nil, err}
	}
	t, known := m.totals[m.group(a)]
	if !known {
		if t = m.reduce(a); !m.exhausted() {
			m.totals[m.group(a)] = t
		}
	}
	return t
}

func (m *match) reduce(a *check.Aggregate) (t total) {
	var values []value.Value
	inner := m.inside(a)
	inner.found = func() bool {
		t.err, values = inner.fault, append(values, a.Of.Eval(inner.vars))
		return t.err == nil
	}
	if !inner.run() {
		return t
	}
	v, exists, err := a.Func.Reduce(a.Type, values)
	if err != nil {
		return total{err: a.Errorf(err.Code, "%s", err.Message)}
	}
	return total{value: v, exists: exists}
}

// snapshot returns a copy of the match as it stands, to be read after the search has moved on.
func (m *match) snapshot() *match {
	c := *m
	c.vars, c.states, c.rows = slices.Clone(m.vars), slices.Clone(m.states), slices.Clone(m.rows)
	return &c
}

// members returns the first MaxMembers matches of an aggregate, and how many there are in all. The
// ones that decide a min or a max are first.
func (m *match) members(a *check.Aggregate) (shown []*match, all int) {
	order := func(x, y *match) int {
		c := value.Compare(a.Of.Eval(x.vars), a.Of.Eval(y.vars))
		switch {
		case c == 0:
			return slices.CompareFunc(x.rows, y.rows, value.CompareRows)
		case a.Func == scalar.Max, a.Func == scalar.Sum:
			return -c
		}
		return c
	}
	inner := m.inside(a)
	inner.each(func() bool {
		all++
		if at, _ := slices.BinarySearchFunc(shown, inner, order); at < MaxMembers {
			shown = slices.Insert(shown[:min(len(shown), MaxMembers-1)], at, inner.snapshot())
		}
		return true
	})
	return shown, all
}
