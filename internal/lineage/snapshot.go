package lineage

import (
	"bytes"
	"errors"
	"maps"
	"reflect"
	"slices"

	"github.com/tarski/tarski/internal/classify"
	"github.com/tarski/tarski/internal/record"
	"github.com/tarski/tarski/internal/rules/check"
)

// A snapshot holds what the records say, and nothing that the rules derive. Restoring it leaves a
// lineage where folding those records would have, so Load takes over from there in the usual way.

// SnapshotFormat must change whenever the state that a snapshot holds does, or the way that
// records are mapped and folded into it.
const SnapshotFormat = 3

// Snapshot returns the state between two commands.
func (l *Lineage) Snapshot() []byte {
	c := codec{b: make([]byte, 0, 2*(len(l.seen.entries)+len(l.marked.entries))+128*len(l.effects))}
	l.carry(&c)
	return c.b
}

// FromSnapshot returns the lineage of a snapshot that was taken under the same program, name and
// format. Load must follow, with the records after its head.
func FromSnapshot(p *Program, name string, snapshot []byte) (*Lineage, error) {
	l, c := New(p, name), codec{b: snapshot, reading: true}
	if l.carry(&c); c.bad {
		return nil, errors.New("the snapshot is malformed")
	}
	return l, nil
}

// SameState reports whether the records of two lineages of one program have left the same state.
func (l *Lineage) SameState(other *Lineage) bool {
	mine, its := codec{sorted: true}, codec{sorted: true}
	l.carry(&mine)
	other.carry(&its)
	return bytes.Equal(mine.b, its.b)
}

func (l *Lineage) carry(c *codec) {
	c.text(&l.name)
	c.text(&l.tenant)
	c.flag(&l.detached)
	number(c, &l.head)
	number(c, &l.time)
	number(c, &l.latest)
	number(c, &l.order)
	c.text(&l.activated)
	if number(c, &l.stamped); c.reading {
		l.class = l.stamped
	}
	c.text(&l.restoration.id)
	number(c, &l.restoration.from)
	number(c, &l.restoration.until)
	c.flag(&l.restoration.pending)
	c.flag(&l.restoration.heard)
	table(c, &l.restoration.foreseen, func(lost *int64) { number(c, lost) })
	number(c, &l.outside)
	c.text(&l.runaway)
	c.flag(&l.everWaived)
	for _, r := range []*register{&l.seen, &l.marked} {
		number(c, &r.count)
		if entries := c.window(r.entries); c.reading {
			r.entries = append(make([]byte, 0, len(entries)+len(entries)/8), entries...)
		}
	}
	table(c, &l.keyed, func(facts *[]fact) { list(c, facts, func(f *fact) { l.carryFact(c, f) }) })
	table(c, &l.replaced, c.flag)
	table(c, &l.waived, c.flag)
	table(c, &l.covered, c.matches)
	table(c, &l.backfill, c.flag)
	table(c, &l.inflow, func(fields *classify.Fields) { whole(c, fields) })
	l.carryHolds(c)
	list(c, &l.effects, func(e **Effect) { optional(c, e, func(e *Effect) { l.carryEffect(c, e) }) })
	optional(c, &l.run, func(run *Run) { l.carryRun(c, run) })
	l.carryRows(c)
}

func (l *Lineage) carryFact(c *codec, f *fact) {
	relations, id := l.program.Program.Relations, 0
	if !c.reading {
		id = f.relation.ID
	}
	if number(c, &id); id < 0 || id >= len(relations) {
		c.fail()
	} else if c.reading {
		f.relation = relations[id]
	}
	c.row(&f.row)
}

func (c *codec) matches(set *map[matchDigest]bool) {
	all := slices.SortedFunc(maps.Keys(*set), func(a, b matchDigest) int { return bytes.Compare(a[:], b[:]) })
	if list(c, &all, func(match *matchDigest) { copy(match[:], c.window(match[:])) }); c.reading {
		*set = map[matchDigest]bool{}
		for _, match := range all {
			(*set)[match] = true
		}
	}
}

// carryHolds carries those that records raise. The rules raise the others again.
func (l *Lineage) carryHolds(c *codec) {
	recorded := maps.Clone(l.current)
	maps.DeleteFunc(recorded, func(_ string, h *hold) bool { return h.scope != holdsNothing })
	for _, u := range l.unmappable {
		recorded[u.hold] = l.current[u.hold]
	}
	table(c, &l.unmappable, func(u **unmappable) {
		optional(c, u, func(u *unmappable) {
			number(c, &u.count)
			c.text(&u.first)
			c.text(&u.hold)
		})
	})
	table(c, &recorded, func(h **hold) {
		optional(c, h, func(h *hold) {
			c.text(&h.id)
			c.text(&h.code)
			c.text(&h.detail)
			if number(c, &h.scope); c.reading {
				l.raise(h)
			}
		})
	})
}

func (l *Lineage) carryEffect(c *codec, e *Effect) {
	c.text(&e.id)
	c.shared(&e.terms)
	c.row(&e.row)
	stored(c, &e.request)
	c.status(&e.status)
	optional(c, &e.asked, func(a *asked) {
		copy(a.input[:], c.window(a.input[:]))
		c.text(&a.actor)
		c.bytes(&a.receipt)
		number(c, &a.settled)
	})
	number(c, &e.head)
	number(c, &e.causedBy)
	number(c, &e.trail.last)
	optional(c, &e.trail.gaps, func(gaps *[]uint64) { list(c, gaps, func(head *uint64) { number(c, head) }) })
	number(c, &e.depth)
	number(c, &e.generation)
	number(c, &e.time)
	number(c, &e.since)
	number(c, &e.order)
	number(c, &e.due)
	c.flag(&e.repeats)
	if c.bad || len(e.row) != len(e.terms.Columns) {
		c.fail()
		return
	}
	if c.reading {
		l.identify(e)
		e.identity.generations = append(e.identity.generations, e)
		if l.count(e, +1); !e.status.State.Terminal() {
			l.touch(e)
		}
	}
	if e.generation == 0 {
		table(c, &e.identity.sent, c.flag)
	}
}

// status carries by hand, for speed, the fields that most finished effects have.
func (c *codec) status(s *record.Status) {
	rest := *s
	rest.State, rest.Attempts, rest.Session, rest.FirstTried, rest.FirstSent = 0, 0, 0, 0, 0
	if c.given(!reflect.ValueOf(&rest).Elem().IsZero()) {
		part := new(rest)
		if whole(c, part); c.reading {
			*s = *part
		}
	}
	number(c, &s.State)
	number(c, &s.Attempts)
	number(c, &s.Session)
	number(c, &s.FirstTried)
	number(c, &s.FirstSent)
}

func (l *Lineage) carryRun(c *codec, run *Run) {
	event := func(e *Event) {
		number(c, &e.Head)
		number(c, &e.Time)
		c.bytes(&e.Data)
	}
	c.text(&run.Workflow)
	stored(c, &run.Parent)
	event(&run.Started)
	event(&run.Cancelled)
	event(&run.Finished)
	stored(c, &run.Failure)
	stored(c, &run.Stall)
	number(c, &run.Stalled)
	table(c, &run.Signals, func(signals *[]Event) { list(c, signals, event) })
	list(c, &run.Commands, func(command *Command) {
		var id string
		if command.Effect != nil {
			id = command.Effect.id
		}
		c.text(&command.Name)
		c.text(&command.Tool)
		if c.text(&id); c.reading {
			command.Effect = l.effect(id)
		}
	})
}

// carryRows comes last, and takes all that is left.
func (l *Lineage) carryRows(c *codec) {
	inputs := slices.DeleteFunc(slices.Clone(l.program.Program.Relations), func(r *check.Relation) bool {
		return r.Derived || OnDemand(r)
	})
	switch {
	case c.sorted:
		for _, relation := range inputs {
			c.count(l.db.Len(relation))
			for row := range l.db.Sorted(relation, nil) {
				c.row(&row)
				number(c, new(l.db.Origin(relation, row)))
			}
		}
	case !c.reading:
		c.b = l.db.Dump(c.b, inputs)
	case c.bad || l.db.Undump(c.b, inputs) != nil:
		c.fail()
	default:
		l.db.SetTime(l.latest)
	}
}
