package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/rules/check"
	"github.com/tarski/tarski/internal/rules/engine"
	"github.com/tarski/tarski/internal/value"
)

// Refutation says why no row matches a pattern.
type Refutation struct {
	// Fact is the pattern.
	Fact     string `json:"fact"`
	Relation string `json:"relation"`
	// Holds is true if there is nothing to refute. Example is then a row that matches.
	Holds   bool   `json:"holds"`
	Example string `json:"example,omitempty"`
	// Input is true if no rule derives the relation, so that the row could only have been stored.
	Input bool `json:"input,omitempty"`
	// Note is for the caller to fill, with what it knows of a missing input. String shows it.
	Note string `json:"note,omitempty"`
	// Rules has a failure for each rule whose head fits the pattern.
	Rules []Failure `json:"rules,omitempty"`

	pattern Pattern
}

// Pattern returns what Fact spells.
func (r *Refutation) Pattern() Pattern { return r.pattern }

// Failure is where one rule stops, in the match that gets furthest through its body.
type Failure struct {
	Rule Source `json:"rule"`
	// Given has the facts and conditions that held before that.
	Given []string `json:"given,omitempty"`
	// Members has what each aggregate among those, or in Values, ranged over, by its text there.
	Members map[string][]string `json:"members,omitempty"`
	// Condition is the one that fails, and Values is the same with its values filled in. They are
	// empty if the search found none, and Error then says why.
	Condition *Source `json:"condition,omitempty"`
	Values    string  `json:"values,omitempty"`
	// Blocker is the row that defeats a not.
	Blocker string `json:"blocker,omitempty"`
	// Error is set if the condition cannot be computed.
	Error string `json:"error,omitempty"`
	// Because says why the row that the condition needs is missing.
	Because *Refutation `json:"because,omitempty"`
	// Partial is true if the search ran out of steps, so that another match may get further.
	Partial bool `json:"partial,omitempty"`
}

// How far why-not follows missing facts: in depth, and in all.
const (
	maxDescent     = 4
	maxRefutations = 64
)

type refuter struct {
	*search
	// seen has the patterns that have been refuted, each of which is explained only once.
	seen map[string]bool
}

// WhyNot explains the absence of rows that match a pattern. The database must be settled.
func WhyNot(db *engine.DB, p Pattern) *Refutation {
	return (&refuter{newSearch(db), map[string]bool{}}).refute(p, 0)
}

// least returns the first in order of the rows that match, spelt out, or "" if there is none.
func (s *search) least(p Pattern) string {
	var least value.Row
	found := false
	for row := range p.Rows(s.db) {
		if !found || value.CompareRows(row, least) < 0 {
			least, found = row, true
		}
	}
	if !found {
		return ""
	}
	return Exactly(p.Relation, least).String()
}

func (r *refuter) refute(p Pattern, depth int) *Refutation {
	out := &Refutation{Fact: p.String(), pattern: p, Relation: p.Relation.Name, Example: r.least(p), Input: !p.Relation.Derived}
	r.seen[out.Fact] = true
	if out.Holds = out.Example != ""; out.Holds {
		return out
	}
	var missing []*Pattern
	for i, rule := range p.Relation.Rules {
		if m := r.aim(rule, p); m != nil {
			// A costly rule leaves steps for the others, and for the levels below.
			r.limit = r.steps + (MaxSteps-r.steps)/(len(p.Relation.Rules)-i+1)
			failure, needs := r.furthest(rule, m)
			failure.Rule = Source{rule.Pos, rule.Text}
			out.Rules, missing = append(out.Rules, failure), append(missing, needs)
		}
	}
	for i, needs := range missing {
		if needs != nil && depth < maxDescent && len(r.seen) < maxRefutations && !r.seen[needs.String()] && r.count(*needs, 1) == 0 {
			out.Rules[i].Because = r.refute(*needs, depth+1)
		}
	}
	return out
}

// furthest runs a search to its end. It also returns the rows that the failure lacks, if that is the cause.
func (r *refuter) furthest(rule *check.Rule, m *match) (Failure, *Pattern) {
	var best *match
	reached := -1
	m.failed = func(i int) {
		// Of equals the least is kept, so that the answer does not depend on the order of rows.
		if !m.exhausted() && (i > reached || i == reached && slices.CompareFunc(m.rows[:i], best.rows[:i], value.CompareRows) < 0) {
			best, reached = m.snapshot(), i
		}
	}
	m.found = func() bool {
		m.failed(len(m.body))
		return true
	}
	f := Failure{Partial: !m.run()}
	r.limit = MaxSteps
	switch {
	case best == nil:
		f.Error = "the search ran out of steps"
		return f, nil
	case reached == len(m.body) && best.fault == nil:
		f.Error = "every condition holds, but a recursion that runs away has no rows (rules.eval.runaway)"
		return f, nil
	case reached == len(m.body):
		e := diag.From(best.fault)
		reached, f.Error = best.faulty, e.Code+": "+e.Message
	}
	return best.describe(rule, f, reached)
}

// spellFor is spellLiteral, but it names what an aggregate came to, and adds its members to f.
func (m *match) spellFor(f *Failure, rule *check.Rule, l check.Literal) string {
	a, ok := l.(*check.Aggregate)
	if !ok || !m.compute(a).exists {
		return m.spellLiteral(l)
	}
	members, all := m.members(a)
	noun := "matches"
	if all == 1 {
		noun = "match"
	}
	name := cmp.Or(rule.Vars[a.Result].Name, sourceOf(a).oneLine())
	text := fmt.Sprintf("%s = %s, the %s of %d %s", name, spell(m.compute(a).value), a.Func, all, noun)
	if m.compute(a).value != m.vars[a.Result] {
		text = m.spellLiteral(a)
	}
	var lines []string
	for _, member := range members {
		var rows []string
		for i, l := range member.body {
			if atom := asJoin(l); atom != nil {
				rows = append(rows, Exactly(atom.Relation, member.rows[i]).String())
			}
		}
		lines = append(lines, strings.Join(rows, ", "))
	}
	if all > len(members) {
		lines = append(lines, fmt.Sprintf("and %d more", all-len(members)))
	}
	if f.Members == nil {
		f.Members = map[string][]string{}
	}
	f.Members[text] = append([]string{}, lines...)
	return text
}

func (m *match) describe(rule *check.Rule, f Failure, failing int) (Failure, *Pattern) {
	for i, l := range m.body[:failing] {
		if a := asJoin(l); a != nil {
			f.Given = append(f.Given, Exactly(a.Relation, m.rows[i]).String())
		} else if !l.IsImplied() && (m.fault == nil || i < m.faulty) {
			given := m.spellFor(&f, rule, l)
			f.Given = append(f.Given, given)
		}
	}
	l := m.body[failing]
	values := m.spellFor(&f, rule, l)
	f.Condition, f.Values = sourceOf(l), values
	a, ok := l.(*check.Atom)
	if !ok {
		return f, nil
	}
	p := m.pattern(a)
	if a.Negated {
		f.Blocker = m.least(p)
		return f, nil
	}
	return f, &p
}
