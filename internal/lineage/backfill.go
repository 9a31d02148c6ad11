package lineage

import (
	"iter"
	"slices"

	"github.com/tarski/tarski/internal/record"
	"github.com/tarski/tarski/internal/value"
)

// maxBackfill is how many identities one record names.
const maxBackfill = 100_000

// suspect has an identity remembered as backfill if it is wanted, and a change of program is behind
// the present head: as part of its activation, or as an admission that is itself backfill.
func (l *Lineage) suspect(id *identity) {
	if l.activating || l.cause != nil && l.cause.head == l.head && l.cause.status.Code == CodeBackfill {
		l.suspects = append(l.suspects, id.id)
	}
}

// activate starts an activation, whose intents were derived early, by loading.
func (l *Lineage) activate(r *record.Record) {
	l.activated, l.activating = r.Note.Program, r.Head > 1
	for _, d := range l.pending.items {
		d.head = r.Head
		l.suspect(d.identity)
	}
	for _, held := range l.current {
		for _, d := range held.derivations {
			l.suspect(d.identity)
		}
	}
}

// nextBackfill records the identities that are to be blocked whenever they are admitted, or returns
// nil. It comes before any other reaction, since an admission can keep its neighbours under a cap
// from being derived, and they would be new intents when they came back.
func (l *Lineage) nextBackfill() *record.Record {
	slices.Sort(l.suspects)
	var ids []string
	for ; len(l.suspects) > 0 && len(ids) < maxBackfill; l.suspects = l.suspects[1:] {
		id := l.identities[l.suspects[0]]
		if id == nil || l.backfill[id.id] || len(id.wanted()) == 0 || len(ids) > 0 && ids[len(ids)-1] == id.id {
			continue
		}
		ids = append(ids, id.id)
		put(&l.backfillRows, id.id, fact{id.binding.Relation, slices.MinFunc(id.wanted(), value.CompareRows)})
	}
	if ids == nil {
		l.suspects = nil
		return nil
	}
	return l.noted(record.KindBackfill, record.Note{Effects: ids})
}

// Displaced yields, in no order, each intent and row that became backfill since the lineage was
// loaded, and stopped being derived before it could be admitted.
func (l *Lineage) Displaced() iter.Seq2[string, value.Row] {
	return func(yield func(string, value.Row) bool) {
		for name, f := range l.backfillRows {
			if id := l.identities[name]; l.backfill[name] && (id == nil || len(id.wanted()) == 0) && !yield(f.relation.Name, f.row) {
				return
			}
		}
	}
}
