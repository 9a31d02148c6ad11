package lineage

import (
	"slices"

	"github.com/tarski/tarski/internal/app"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/record"
	"github.com/tarski/tarski/internal/rules/check"
)

// Program is an app made ready for lineages to share.
type Program struct {
	*app.App

	bindings   map[*check.Relation]*binding
	invariants map[*check.Relation]*app.Invariant
	// approved has the relations whose rows a tool approves.
	approved []*check.Relation
}

// binding is an intent with the terms that its admissions freeze.
type binding struct {
	*app.Intent
	terms record.Shared
}

// Prepare returns the program of an app.
func Prepare(a *app.App) *Program {
	p := &Program{App: a, bindings: map[*check.Relation]*binding{}, invariants: map[*check.Relation]*app.Invariant{}}
	for _, intent := range a.Intents {
		terms := record.Terms{
			App: a.ID, Intent: intent.Name, Columns: intent.Columns, Keys: intent.Keys,
			ReceiptKind: intent.ReceiptKind, Queue: intent.Queue,
		}
		if intent.Retry != nil {
			terms.Retry = *intent.Retry
		}
		p.bindings[intent.Relation] = &binding{Intent: intent, terms: record.Share(terms)}
	}
	for _, t := range a.Tools {
		if t.Approves != nil {
			p.approved = append(p.approved, t.Approves)
		}
	}
	for _, invariant := range a.Invariants {
		p.invariants[invariant.Relation], p.invariants[invariant.Matches] = invariant, invariant
	}
	return p
}

// Relation returns the relation with that name, or an error that suggests one.
func (p *Program) Relation(name string) (*check.Relation, error) {
	if relation := p.Program.Relation(name); relation != nil {
		return relation, nil
	}
	return nil, diag.New("rules.relation.unknown", "no relation %q", name).WithClass(diag.NotFound).Suggest(name, p.Program.Names())
}

// Accepts fails if p would give the identity of an earlier admission another meaning, which
// would send it again or lose track of it.
func (p *Program) Accepts(a *record.Admission) error {
	if a.Terms.App != p.ID {
		return diag.New("program.app_id.changed", "app_id is %q, but the store has effects that were admitted under %q", p.ID, a.Terms.App).
			At(diag.Pos{File: "tarski.toml"}).
			WithHint("effect ids derive from app_id: put it back, or give the renamed app a new --store")
	}
	b := p.bindings[p.Program.Relation(a.Terms.Intent)]
	if b == nil || a.Terms.Asker != record.Rules {
		return nil
	}
	same := slices.Equal(b.Columns, a.Terms.Columns) && slices.Equal(b.Keys, a.Terms.Keys)
	for i := 0; same && i < len(a.Row); i++ {
		same = a.Row[i].Type() == b.Relation.Columns[i].Type
	}
	if !same {
		return b.Relation.Errorf("program.intent.changed", "%s has admissions, such as %s, so its columns and identity_keys cannot change",
			b.Name, a.Effect).
			WithHint("put it back and give the new shape a new name, such as %s_v2; what that derives from old history is blocked until you unblock it", b.Name)
	}
	return nil
}

// SameIdentities reports whether p accepts every admission that could have been made under old.
func (p *Program) SameIdentities(old *Program) bool {
	return p.ID == old.ID && !slices.ContainsFunc(old.Intents, func(was *app.Intent) bool {
		is := p.Intent(was.Name)
		return is != nil && (!slices.Equal(is.Relation.Columns, was.Relation.Columns) || !slices.Equal(is.Keys, was.Keys))
	})
}
