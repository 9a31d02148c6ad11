package rulestest

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/tarski/tarski/internal/rules/check"
	"github.com/tarski/tarski/internal/value"
)

// Facts has the rows of each relation, by its id.
type Facts map[int][]value.Row

// Has reports whether a row is there.
func (f Facts) Has(relation int, row value.Row) bool {
	return slices.ContainsFunc(f[relation], func(r value.Row) bool { return slices.Equal(r, row) })
}

// State is all that a program's results depend on.
type State struct {
	Inputs Facts
	Time   int64
}

// Event inserts a row or deletes one, or if Row is nil sets the time.
type Event struct {
	Relation int
	Row      value.Row
	Delete   bool
	Time     int64
}

func (e Event) String() string {
	if e.Row == nil {
		return fmt.Sprint("time ", e.Time)
	}
	return e.Row.Fact(map[bool]string{false: "+", true: "-"}[e.Delete] + fmt.Sprint("r", e.Relation))
}

// Apply reports whether the event changed the rows.
func (s *State) Apply(e Event) bool {
	switch {
	case e.Row == nil:
		s.Time = e.Time
		return false
	case s.Inputs.Has(e.Relation, e.Row) != e.Delete:
		return false
	case e.Delete:
		s.Inputs[e.Relation] = slices.DeleteFunc(s.Inputs[e.Relation], func(r value.Row) bool { return slices.Equal(r, e.Row) })
	default:
		s.Inputs[e.Relation] = append(s.Inputs[e.Relation], e.Row)
	}
	return true
}

// DB is what an event needs of the engine's database.
type DB interface {
	Insert(*check.Relation, value.Row) bool
	Delete(*check.Relation, value.Row) bool
	SetTime(ms int64)
}

// ApplyTo is State.Apply for a database of the program.
func (e Event) ApplyTo(db DB, p *check.Program) bool {
	switch {
	case e.Row == nil:
		db.SetTime(e.Time)
		return false
	case e.Delete:
		return db.Delete(p.Relations[e.Relation], e.Row)
	default:
		return db.Insert(p.Relations[e.Relation], e.Row)
	}
}

// History returns random events for a program's input relations. The rows build up, then thin out.
func History(random *rand.Rand, p *check.Program, dialect Dialect, length int) []Event {
	inputs := slices.DeleteFunc(slices.Clone(p.Relations), func(r *check.Relation) bool { return r.Derived })
	state, events := State{Inputs: Facts{}}, make([]Event, length)
	for i := range events {
		rel := pick(random, inputs...)
		e := Event{Relation: rel.ID, Row: value.Row{}, Delete: random.IntN(10) == 0}
		for _, c := range rel.Columns {
			e.Row = append(e.Row, Value(random, c.Type, dialect))
		}
		if rows := state.Inputs[rel.ID]; len(rows) > 0 && random.IntN(length) < i*2/3 {
			e.Row, e.Delete = pick(random, rows...), true
		}
		if dialect == Full && random.IntN(7) == 0 {
			e = Event{Time: random.Int64N(8) - 1}
		}
		events[i] = e
		state.Apply(e)
	}
	return events
}
