package explain

import (
	"slices"

	"github.com/tarski/tarski/internal/rules/check"
	"github.com/tarski/tarski/internal/rules/engine"
	"github.com/tarski/tarski/internal/rules/scalar"
	"github.com/tarski/tarski/internal/value"
)

// MaxSteps bounds the rows and conditions that one explanation looks at.
const MaxSteps = 10_000_000

// search is what all the matching for one explanation shares.
type search struct {
	db *engine.DB
	// Matching stops once steps reaches limit.
	steps, limit int
	totals       map[group]total
}

func newSearch(db *engine.DB) *search {
	return &search{db: db, limit: MaxSteps, totals: map[group]total{}}
}

func (s *search) exhausted() bool { return s.steps >= s.limit }

// key copies a row, and takes steps for that: many rows may share one long text.
func (s *search) key(row value.Row) string {
	const bytesPerStep = 64
	key := row.AppendKey(nil)
	s.steps += len(key) / bytesPerStep
	return string(key)
}

type state uint8

const (
	unset state = iota
	set
	// erred is a variable whose Bind or Aggregate erred, or was skipped.
	erred
)

// match is the search for matches of one body, and the match that it has reached.
type match struct {
	*search
	body   []check.Literal
	vars   []value.Value
	states []state
	// trail has the variables that are not unset, in the order in which they got their values.
	trail []int
	// done and rows are indexed as body is. rows has the row of each positive atom.
	done []bool
	rows []value.Row
	// fault is the first error of this match, and faulty the literal that had it.
	fault  error
	faulty int

	// found is called for each match, with or without a fault, and returns whether to go on.
	found func() bool
	// failed, if set, is called with each literal that does not hold. Literals are then taken in
	// the body's own order, which a reader can follow, instead of the cheapest.
	failed func(literal int)
}

func (s *search) newMatch(body []check.Literal, variables int) *match {
	return &match{
		search: s, body: body,
		vars: make([]value.Value, variables), states: make([]state, variables),
		done: make([]bool, len(body)), rows: make([]value.Row, len(body)),
	}
}

// aim starts a search for the matches of a rule that would derive a row of the pattern. It returns
// nil if the head alone rules that out.
func (s *search) aim(r *check.Rule, p Pattern) *match {
	m := s.newMatch(r.Body, len(r.Vars))
	for i, column := range p.Columns {
		if !m.unify(r.Head.Args[column], p.Values[i]) {
			return nil
		}
	}
	return m
}

// each calls visit for every match that has no fault, until it returns false.
func (m *match) each(visit func() bool) {
	m.found = func() bool { return m.fault != nil || visit() }
	m.run()
}

func (m *match) unify(t check.Term, v value.Value) bool {
	if t.Kind == check.Var && m.states[t.Var] == unset {
		m.vars[t.Var], m.states[t.Var], m.trail = v, set, append(m.trail, t.Var)
	}
	return t.Kind == check.Wildcard || t.Eval(m.vars) == v
}

func (m *match) undo(mark int) {
	for _, v := range m.trail[mark:] {
		m.states[v] = unset
	}
	m.trail = m.trail[:mark]
}

func (m *match) anyIs(vars []int, s state) bool {
	return slices.ContainsFunc(vars, func(v int) bool { return m.states[v] == s })
}

// pattern returns what is known of the rows that an atom matches.
func (m *match) pattern(a *check.Atom) Pattern {
	p := Pattern{Relation: a.Relation}
	for i, t := range a.Args {
		if t.Kind == check.Const || t.Kind == check.Var && m.states[t.Var] == set {
			p.Columns, p.Values = append(p.Columns, i), append(p.Values, t.Eval(m.vars))
		}
	}
	return p
}

// count returns how many rows match, or limit if there are more.
func (s *search) count(p Pattern, limit int) int {
	n := 0
	for range p.Rows(s.db) {
		if n++; n == limit {
			break
		}
	}
	s.steps += n / 8 // counting a row is far cheaper than matching it
	return n
}

func asJoin(l check.Literal) *check.Atom {
	if a, ok := l.(*check.Atom); ok && !a.Negated {
		return a
	}
	return nil
}

// run completes the match in every way, and returns false if it was stopped.
func (m *match) run() bool {
	if m.steps++; m.exhausted() {
		return false
	}
	defer m.undo(len(m.trail))
	m.anticipate()
	i := m.next()
	if i < 0 {
		return m.found()
	}
	m.done[i] = true
	defer func() { m.done[i] = false }()
	if a := asJoin(m.body[i]); a != nil {
		return m.join(i, a)
	}
	holds, err := m.test(m.body[i])
	if err != nil && m.fault == nil {
		m.fault, m.faulty = err, i
		defer func() { m.fault = nil }()
	}
	if holds {
		return m.run()
	}
	if m.failed != nil {
		m.failed(i)
	}
	return true
}

func (m *match) join(i int, a *check.Atom) bool {
	mark, matched := len(m.trail), false
	for row := range m.pattern(a).Rows(m.db) {
		fits := true
		for column, t := range a.Args {
			fits = fits && m.unify(t, row[column])
		}
		m.rows[i] = row
		if m.steps++; m.exhausted() || fits && !m.run() {
			return false
		}
		matched = matched || fits
		m.undo(mark)
	}
	if !matched && m.failed != nil {
		m.failed(i)
	}
	return true
}

// test evaluates a literal that is not a positive atom. One that errs or is skipped counts as
// holding, since it is the other literals that decide whether its error is a fault.
func (m *match) test(l check.Literal) (holds bool, err error) {
	if m.anyIs(l.Needs(), erred) {
		m.spoil(l)
		return true, nil
	}
	switch l := l.(type) {
	case *check.Atom:
		return m.count(m.pattern(l), 1) == 0, nil
	case *check.Passed:
		return (m.db.Time() >= l.Time.Eval(m.vars).Int()) != l.Negated, nil
	case *check.Compare:
		left, err := l.Left.Eval(m.vars)
		if err != nil {
			return true, err
		}
		right, err := l.Right.Eval(m.vars)
		return err != nil || l.Op.Holds(left, right), err
	}
	t := m.compute(l)
	if t.err != nil {
		m.spoil(l)
		return true, t.err
	}
	return t.exists && m.unify(check.Term{Kind: check.Var, Var: check.Gives(l)[0]}, t.value), nil
}

func (m *match) spoil(l check.Literal) {
	for _, v := range check.Gives(l) {
		if m.states[v] == unset {
			m.states[v], m.trail = erred, append(m.trail, v)
		}
	}
}

// anticipate gives a variable the one value that an equality will accept, so that an atom can look
// it up instead of trying every row.
func (m *match) anticipate() {
	for i, l := range m.body {
		c, ok := l.(*check.Compare)
		if !ok || m.done[i] || c.Op != scalar.Equal || m.failed != nil && !c.Implied {
			continue
		}
		for _, sides := range [][2]*check.Expr{{c.Left, c.Right}, {c.Right, c.Left}} {
			t := sides[0].Term
			if t.Kind != check.Var || m.states[t.Var] != unset {
				continue
			}
			needs := sides[1].AppendVars(nil)
			joined := slices.ContainsFunc(m.body, func(l check.Literal) bool { return asJoin(l) != nil && slices.Contains(asJoin(l).Args, t) })
			if !joined || m.anyIs(needs, unset) || m.anyIs(needs, erred) {
				continue
			}
			if v, err := sides[1].Eval(m.vars); err == nil {
				m.unify(t, v)
			}
		}
	}
}

// next returns the literal to take next, or -1 at the end.
func (m *match) next() int {
	if m.failed != nil {
		return slices.Index(m.done, false)
	}
	var joins []int
	for i, l := range m.body {
		switch {
		case m.done[i]:
		case asJoin(l) != nil:
			joins = append(joins, i)
		case !m.anyIs(l.Needs(), unset):
			return i
		}
	}
	if len(joins) == 0 {
		return -1
	}
	// Counting to a rising limit finds an atom with few rows without reading one that has many.
	for limit := 2; len(joins) > 1; limit *= 4 {
		for _, i := range joins {
			if m.count(m.pattern(asJoin(m.body[i])), limit) < limit {
				return i
			}
		}
	}
	return joins[0]
}
