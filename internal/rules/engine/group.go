package engine

import (
	"maps"
	"slices"
	"strings"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/rules/scalar"
	"github.com/tarski/tarski/internal/value"
)

// groups is the state of a maintained aggregate, beside the table of its keys. A key's count is
// the number of its matches.
type groups struct {
	byRow []*group
	// members counts each distinct value of each group, for min, max and list.
	members *table
}

type group struct {
	// was is the outcome as of the last Settle, and now as of this. Each retains its text.
	was, now outcome
	total    scalar.Total
	// distinct has the group's rows of members.
	distinct heap
	errors   map[diag.Error]int
}

// outcome is the value of a group, unless failure is set.
type outcome struct {
	cell    uint64
	failure *failure
}

type failure struct{ errors []diag.Error }

// noResult is the failure without errors: that of the min or max of nothing.
var noResult = &failure{}

func newGroups(a *aggregate) *groups {
	if a.members == nil {
		return &groups{}
	}
	return &groups{members: &table{relation: a.members}}
}

func (t *table) group(id uint32) *group {
	if int(id) == len(t.groups.byRow) {
		t.groups.byRow = appendDoubling(t.groups.byRow, nil)
	}
	if t.groups.byRow[id] == nil {
		t.groups.byRow[id] = &group{was: t.aggregate.empty, now: t.aggregate.empty}
	}
	return t.groups.byRow[id]
}

func (m *machine) countMember(t *table, id uint32, cell uint64) {
	a, g, members := t.aggregate, t.groups.byRow[id], t.groups.members
	if members == nil {
		if v := value.FromBits(a.member, cell); m.direction == gained {
			g.total.Add(v)
		} else {
			g.total.Remove(v)
		}
		return
	}
	member := members.store([]uint64{uint64(id), cell}, &m.texts)
	r := members.row(member)
	r.setCount(r.count() + uint32(m.direction.delta()))
	o := ordering{rows: members, texts: &m.texts, typ: a.member, greatestFirst: a.reducer == scalar.Max}
	switch {
	case r.count() == 0:
		g.distinct.remove(&o, member)
		members.remove(member, &m.texts)
	case r.count() == 1 && m.direction == gained:
		g.distinct.push(&o, heapEntry{cell: cell, id: member})
	}
}

// emptyGroup forgets a group's matches, but not its outcomes.
func (db *DB) emptyGroup(t *table, id uint32) {
	g := t.groups.byRow[id]
	for _, e := range g.distinct {
		t.groups.members.remove(e.id, &db.texts)
	}
	*g = group{was: g.was, now: g.now}
}

// publish works out the outcome of each group whose matches have changed.
func (db *DB) publish(t *table) {
	for _, id := range t.changed {
		g := t.groups.byRow[id]
		result := db.reduce(t, id)
		if result.failure != nil && g.was.failure != nil && slices.Equal(result.failure.errors, g.was.failure.errors) {
			result = g.was
		}
		db.setOutcome(t.aggregate, &g.now, result)
	}
}

func (db *DB) setOutcome(a *aggregate, o *outcome, to outcome) {
	if a.resultType == value.TypeText && to.failure == nil {
		db.texts.retain(to.cell)
	}
	if a.resultType == value.TypeText && o.failure == nil {
		db.texts.release(o.cell)
	}
	*o = to
}

func (db *DB) reduce(t *table, id uint32) outcome {
	a, g := t.aggregate, t.groups.byRow[id]
	var result value.Value
	var err *diag.Error
	switch {
	case t.row(id).count() == 0:
		return a.empty
	case len(g.errors) > 0:
		return outcome{failure: &failure{slices.SortedFunc(maps.Keys(g.errors), compareErrors)}}
	case a.members == nil:
		result, err = g.total.Value(a.resultType)
	case a.reducer != scalar.List:
		return outcome{cell: g.distinct[0].cell}
	default:
		var values []value.Value
		for _, e := range g.distinct {
			for range t.groups.members.row(e.id).count() {
				values = append(values, db.texts.value(a.member, e.cell))
			}
		}
		result, _, err = a.reducer.Reduce(a.member, values)
	}
	if err != nil {
		return outcome{failure: &failure{[]diag.Error{a.placed(err, &db.texts, t.row(id).cells())}}}
	}
	return outcome{cell: db.texts.intern(result)}
}

// placed puts an error at the aggregate, and names the group that it is about.
func (a *aggregate) placed(err *diag.Error, texts *texts, key []uint64) diag.Error {
	var group []string
	for i, v := range a.literal.Group {
		group = append(group, a.source.Vars[v].Name+" = "+texts.value(a.types[v], key[i]).Literal())
	}
	message := err.Message
	if slices.Sort(group); len(group) > 0 {
		message += ", where " + strings.Join(group, ", ")
	}
	return *a.literal.Errorf(err.Code, "%s", message)
}
