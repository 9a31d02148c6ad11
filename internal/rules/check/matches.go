package check

import (
	"slices"

	"github.com/tarski/tarski/internal/value"
)

// WithMatches returns a program that derives all that p does, and for each of p.Invariants one more
// relation, with a row for each match of its body: the invariant's variables, then what tells one
// choice of rows for the positive atoms from another. It is only for evaluating p's relations.
func (p *Program) WithMatches() (*Program, []*Relation) {
	wider := &Program{Relations: slices.Clone(p.Relations), Rules: slices.Clone(p.Rules), Strata: slices.Clone(p.Strata)}
	var all []*Relation
	for _, invariant := range p.Invariants {
		violations := invariant.Relation
		// It has the invariant's name, since faults are known by their rule's head.
		matches := &Relation{Span: violations.Span, ID: len(wider.Relations), Name: violations.Name, Derived: true, Read: true}
		matching := matchingRule(violations.Rules[0], matches)
		projecting := &Rule{
			Span: matching.Span, ID: len(wider.Rules), Vars: matching.Vars, Head: violations.Rules[0].Head,
			Body: []Literal{matching.Head}, reads: []*Relation{matches},
		}
		projected := *violations
		matches.Rules, projected.Rules = []*Rule{matching}, []*Rule{projecting}
		matches.Stratum = &Stratum{ID: violations.Stratum.ID, Relations: []*Relation{matches}}
		projected.Stratum = &Stratum{ID: len(wider.Strata), Relations: []*Relation{&projected}}

		// No rule reads an invariant, so it can come last.
		wider.Strata[matches.Stratum.ID], wider.Rules[matching.ID] = matches.Stratum, matching
		wider.Strata, wider.Rules = append(wider.Strata, projected.Stratum), append(wider.Rules, projecting)
		wider.Relations, all = append(wider.Relations, matches), append(all, matches)
	}
	return wider, all
}

// matchingRule returns a rule with r's body that derives each match into head, and gives head its columns.
func matchingRule(r *Rule, head *Relation) *Rule {
	out := *r
	out.Vars, out.Body = slices.Clone(r.Vars), slices.Clone(r.Body)
	args := slices.Clone(r.Head.Args)
	for i, l := range r.Body {
		a, isAtom := l.(*Atom)
		if !isAtom || a.Negated {
			continue
		}
		named := *a
		named.Args, out.Body[i] = slices.Clone(a.Args), &named
		for column, t := range a.Args {
			// The other columns of an implied atom are an aggregate's members.
			if t.Kind == Wildcard && !a.Implied {
				t = Term{Kind: Var, Var: len(out.Vars)}
				named.Args[column], out.Vars = t, append(out.Vars, Variable{Type: a.Relation.Columns[column].Type})
			}
			if t.Kind == Var && !slices.Contains(args, t) {
				args = append(args, t)
			}
		}
	}
	for _, t := range args {
		head.Columns = append(head.Columns, value.Column(out.Vars[t.Var]))
	}
	out.Head = &Atom{Origin: r.Head.Origin, Relation: head, Args: args}
	return &out
}
