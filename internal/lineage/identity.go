package lineage

import (
	"slices"

	"github.com/tarski/tarski/internal/app"
	"github.com/tarski/tarski/internal/value"
)

// identity is one intent relation and one set of key values: what is derived for it now, and
// what has been admitted. What it asks for depends on that state alone, never on how it came
// about, so a lineage that was reloaded decides as one that was not.
type identity struct {
	id string
	// binding is nil if the program no longer has the intent.
	binding     *binding
	derived     []value.Row
	generations []*Effect
	// settled counts leading generations that are known to be terminal.
	settled int
	// sent has the rows that an admission has taken or named as rivals, for on_change = "send".
	sent map[string]bool
	// stale counts leading derived rows that are known to be in sent.
	stale int
}

func (l *Lineage) identity(id string, b *binding) *identity {
	known := l.identities[id]
	if known == nil {
		known = &identity{id: id, binding: b}
		put(&l.identities, id, known)
	} else if known.binding == nil { // an altered import can admit this id under an intent that the program lacks
		known.binding = b
	}
	return known
}

func (l *Lineage) addGeneration(e *Effect, rivals []value.Row) {
	id := e.identity
	id.generations = append(id.generations, e)
	if l.undo.on {
		l.undo.add(func() {
			id.generations, id.settled, id.stale = id.generations[:len(id.generations)-1], 0, 0
			for _, row := range id.derived {
				l.propose(id, row)
			}
		})
	}
	if id.binding != nil && id.binding.OnChange == app.Send {
		for _, row := range append([]value.Row{e.row}, rivals...) {
			set(l, &id.sent, string(row.AppendKey(nil)), true)
		}
	}
}

// derive takes note that an intent's row is now derived, or no longer.
func (l *Lineage) derive(b *binding, row value.Row, added bool) {
	id := l.identity(l.effectID(b.Name, row.Pick(b.Keys), 0), b)
	l.suspect(id)
	if added {
		if latest := id.latest(); latest != nil && slices.Equal(latest.row, row) {
			id.derived = append(id.derived, latest.row)
			return
		}
		id.derived = append(id.derived, row)
		l.propose(id, row)
		return
	}
	id.derived, id.stale = slices.DeleteFunc(id.derived, func(r value.Row) bool { return slices.Equal(r, row) }), 0
	if len(id.derived) == 0 && len(id.generations) == 0 {
		delete(l.identities, id.id)
	}
	if b.OnChange == app.Send {
		for _, other := range id.derived {
			l.propose(id, other)
		}
	}
}

func (id *identity) latest() *Effect {
	if len(id.generations) == 0 {
		return nil
	}
	return id.generations[len(id.generations)-1]
}

// firstOpen returns the only generation that may start, or nil if all are terminal.
func (id *identity) firstOpen() *Effect {
	for i := id.settled; i < len(id.generations); i++ {
		if e := id.generations[i]; !e.status.State.Terminal() {
			return e
		}
		// The latest generation can be retried, so it is never counted.
		id.settled = min(i+1, len(id.generations)-1)
	}
	return nil
}

// wanted returns the derived rows that ask for an admission, in no order. More than one are rivals.
func (id *identity) wanted() []value.Row {
	latest := id.latest()
	if latest == nil {
		return id.derived
	}
	if id.binding == nil || id.binding.OnChange != app.Send {
		return nil
	}
	for id.stale < len(id.derived) && id.wasSent(id.derived[id.stale]) {
		id.stale++
	}
	// A row that was sent before goes again only if it has taken the place of the latest.
	fresh := slices.DeleteFunc(slices.Clone(id.derived[id.stale:]), id.wasSent)
	if len(fresh) > 0 || slices.ContainsFunc(id.derived, func(r value.Row) bool { return slices.Equal(r, latest.row) }) {
		return fresh
	}
	return id.derived
}

func (id *identity) wasSent(row value.Row) bool { return id.sent[string(row.AppendKey(nil))] }

// wants reports whether wanted has a derived row, without listing the others where it need not.
func (l *Lineage) wants(id *identity, row value.Row) bool {
	latest := id.latest()
	switch {
	case latest == nil:
		return true
	case id.binding.OnChange != app.Send:
		return false
	case !id.wasSent(row):
		return true
	}
	return !l.db.Contains(id.binding.Relation, latest.row) && len(id.wanted()) == len(id.derived)
}
