package lineage

import (
	"slices"
	"strings"

	"github.com/tarski/tarski/internal/app"
	"github.com/tarski/tarski/internal/record"
	"github.com/tarski/tarski/internal/rules/check"
	"github.com/tarski/tarski/internal/rules/engine"
	"github.com/tarski/tarski/internal/value"
)

// fact is a row of an input relation.
type fact struct {
	relation *check.Relation
	row      value.Row
}

func (f fact) equal(g fact) bool { return f.relation == g.relation && slices.Equal(f.row, g.row) }

func (l *Lineage) insert(r *record.Record, f fact) {
	if l.db.Insert(f.relation, f.row) && l.undo.on {
		l.undo.flip(f, 0)
	}
	if l.Trace != nil {
		l.Trace(r, f.relation, f.row, true)
	}
}

func (l *Lineage) remove(r *record.Record, f fact) {
	if l.undo.on {
		if origin := l.db.Origin(f.relation, f.row); origin != 0 {
			l.undo.flip(f, origin)
		}
	}
	l.db.Delete(f.relation, f.row)
	if l.Trace != nil {
		l.Trace(r, f.relation, f.row, false)
	}
}

// store adds an observation's rows, in place of earlier rows with their keys.
func (l *Lineage) store(r *record.Record, mapped app.Mapped) {
	for _, key := range mapped.Replaces {
		for _, old := range l.keyed[key] {
			if l.remove(r, old); !l.replaced[old.relation.Name] {
				set(l, &l.replaced, old.relation.Name, true)
			}
		}
		unset(l, &l.keyed, key)
	}
	for _, m := range mapped.Facts {
		f := fact{m.Relation, m.Row}
		l.insert(r, f)
		if m.Key != "" {
			set(l, &l.keyed, m.Key, append(l.keyed[m.Key], f))
		}
	}
}

// HasReplaced reports whether a record has ever taken the place of some of a relation's rows.
func (l *Lineage) HasReplaced(relation *check.Relation) bool { return l.replaced[relation.Name] }

// OnDemand reports whether a relation is filled only when it is asked for, as those of the effect.*
// family are that no rule reads. Its rows have their heads as origins only in a lineage with a Trace.
func OnDemand(relation *check.Relation) bool {
	return !relation.Read && relation.Builtin && strings.HasPrefix(relation.Name, "effect.")
}

// keeps reports whether rows of an effect.* relation are worth their upkeep.
func (l *Lineage) keeps(relation *check.Relation) bool {
	return relation.Read || l.Trace != nil || slices.Contains(l.revealed, relation)
}

// effectFacts returns the kept rows that an effect has in the effect.* family.
func (l *Lineage) effectFacts(e *Effect) (facts []fact) {
	family, s := &l.program.Builtins, &e.status
	id, intent := value.Text(e.id), value.Text(e.terms.Intent)
	add := func(relation *check.Relation, row ...value.Value) {
		if l.keeps(relation) {
			facts = append(facts, fact{relation, append(value.Row{id}, row...)})
		}
	}
	add(family.Admitted, value.Int(int64(e.head)), value.Int(e.time))
	if b := e.identity.binding; b != nil {
		add(b.Of, e.row...)
	}
	switch s.State {
	case record.Queued:
		add(family.Queued, intent)
	case record.InFlight:
		add(family.InFlight, intent, value.Text(e.attemptID()))
	case record.Blocked:
		add(family.Blocked, intent, value.Text(s.Code))
	case record.Parked:
		add(family.ReconcileRequired, intent, value.Text(e.attemptID()))
	case record.Succeeded:
		add(family.Succeeded, intent)
	case record.Failed:
		add(family.Failed, intent, value.Text(s.Code))
	}
	if s.State.Terminal() {
		add(family.Terminal, intent)
		add(family.Finished, value.Int(e.since))
	} else {
		add(family.Open, intent)
	}
	if s.Conflict {
		add(family.Conflict, intent)
	}
	return facts
}

// exchange turns one set of an effect's rows into another, leaving alone those in both.
func (l *Lineage) exchange(r *record.Record, before, after []fact) {
	for _, f := range before {
		if !slices.ContainsFunc(after, f.equal) {
			l.remove(r, f)
		}
	}
	for _, f := range after {
		if !slices.ContainsFunc(before, f.equal) {
			l.insert(r, f)
		}
	}
}

// Facts returns the facts at the head, to be read before the next command. An input row's origin is
// the head that gave it. A relation that is OnDemand is filled only once it has been named here.
func (l *Lineage) Facts(relation *check.Relation) *engine.DB {
	if OnDemand(relation) && !l.keeps(relation) {
		l.revealed = append(l.revealed, relation)
		for _, e := range l.effects {
			for _, f := range l.effectFacts(e) {
				l.db.Insert(f.relation, f.row)
			}
		}
		_ = l.settle()
	}
	return l.db
}
