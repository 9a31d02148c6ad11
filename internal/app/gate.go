package app

import (
	"slices"
	"strings"

	"github.com/tarski/tarski/internal/app/mapper"
	"github.com/tarski/tarski/internal/rules/check"
)

const codeUngated = "rules.proposal.ungated"

func acts(r *check.Relation) bool {
	return isIntent(r.Name) || strings.HasPrefix(r.Name, controlPrefix)
}

func approves(r *check.Relation) bool { return strings.HasPrefix(r.Name, approvedPrefix) }
func proposes(r *check.Relation) bool { return strings.HasPrefix(r.Name, proposalPrefix) }

// checkGate reports each rule through which a proposal reaches an intent or a control without
// passing an approval, with a shortest such path. Reading under not or in an aggregate counts.
func (l *loader) checkGate() {
	readers := map[*check.Relation][]*check.Rule{}
	for _, rule := range l.Program.Rules {
		for _, r := range rule.Reads() {
			readers[r] = append(readers[r], rule)
		}
	}
	var frontier []*check.Relation
	for _, r := range l.Program.Relations {
		if proposes(r) {
			frontier = append(frontier, r)
		}
	}
	reachedFrom := map[*check.Relation]*check.Relation{}
	reported := map[*check.Rule]bool{}
	for ; len(frontier) > 0; frontier = frontier[1:] {
		from := frontier[0]
		for _, rule := range readers[from] {
			switch to := rule.Head.Relation; {
			case acts(to) && !reported[rule]:
				reported[rule] = true
				path := []string{to.Name}
				for r := from; r != nil; r = reachedFrom[r] {
					path = append(path, r.Name)
				}
				slices.Reverse(path)
				l.fail(rule.Head.Errorf(codeUngated, "a proposal reaches %s with no approval: %s", to.Name, strings.Join(path, " → ")).
					WithHint("derive a decision.approved.* relation from the proposal, and read only that here"))
			case !acts(to) && !approves(to) && !proposes(to) && reachedFrom[to] == nil:
				reachedFrom[to] = from
				frontier = append(frontier, to)
			}
		}
	}
}

// sway is a relation to which a new proposal can add rows or, if removes, from which it can take them.
type sway struct {
	relation *check.Relation
	removes  bool
}

// checkReleases reports each invariant whose violation a proposal can end without passing an
// approval: the model's word alone would then release what was held.
func (l *loader) checkReleases() {
	type reader struct {
		head  *check.Relation
		flips bool
	}
	readers := map[*check.Relation][]reader{}
	for _, rule := range l.Program.Rules {
		head := rule.Head.Relation
		if approves(head) || acts(head) {
			continue
		}
		for _, literal := range rule.Body {
			_, aggregated := literal.(*check.Aggregate)
			check.Walk([]check.Literal{literal}, func(literal check.Literal) {
				if a, ok := literal.(*check.Atom); ok {
					readers[a.Relation] = append(readers[a.Relation], reader{head, a.Negated})
					if aggregated {
						readers[a.Relation] = append(readers[a.Relation], reader{head, !a.Negated})
					}
				}
			})
		}
	}
	var frontier []sway
	reachedFrom := map[sway]sway{}
	for _, r := range l.Program.Relations {
		if proposes(r) {
			frontier, reachedFrom[sway{relation: r}] = append(frontier, sway{relation: r}), sway{}
		}
	}
	for ; len(frontier) > 0; frontier = frontier[1:] {
		from := frontier[0]
		for _, r := range readers[from.relation] {
			to := sway{r.head, from.removes != r.flips}
			if _, reached := reachedFrom[to]; !reached {
				frontier, reachedFrom[to] = append(frontier, to), from
			}
		}
	}
	for _, invariant := range l.Invariants {
		end := sway{invariant.Relation, true}
		holds := len(invariant.Covers) > 0 || len(invariant.Relation.Columns) == 0 && slices.ContainsFunc(l.Intents, func(i *Intent) bool { return !i.Log })
		if _, reached := reachedFrom[end]; !reached || !holds {
			continue
		}
		var path []string
		for s := end; s.relation != nil; s = reachedFrom[s] {
			path = append(path, s.relation.Name)
		}
		slices.Reverse(path)
		l.fail(invariant.Relation.Errorf(codeUngated, "a proposal can end a violation of %s, and so release an intent with no approval: %s", invariant.Name, strings.Join(path, " → ")).
			WithHint("derive a decision.approved.* relation from the proposal, and read only that under not or in an aggregate"))
	}
}

// checkFeeds closes the way round the gate that needs no rule: an observation that is mapped as a
// proposal, and also straight into an approval or an intent.
func checkFeeds(feeds []mapper.Feed) {
	for _, f := range feeds {
		if !acts(f.Relation) && !approves(f.Relation) {
			continue
		}
		if i := slices.IndexFunc(feeds, func(p mapper.Feed) bool {
			return proposes(p.Relation) && p.Kind == f.Kind && (p.Intent == f.Intent || p.Intent == "" || f.Intent == "")
		}); i >= 0 {
			f.At.Errorf(codeUngated, "the kind %q is a proposal (%s), so it cannot also fill %s", f.Kind, feeds[i].Relation.Name, f.Relation.Name).
				WithHint("derive %s with a rule", f.Relation.Name)
		}
	}
}
