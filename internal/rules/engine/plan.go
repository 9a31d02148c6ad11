package engine

import (
	"sync"

	"github.com/tarski/tarski/internal/rules/check"
	"github.com/tarski/tarski/internal/value"
)

// Plan is a compiled program. Any number of DBs and goroutines may share it.
type Plan struct {
	// relations has the program's, under their own ids, and then those that lowering added.
	relations []*relation
	// strata is in the order of evaluation.
	strata []*stratum
	// unprompted has the strata that may derive something from no rows at all.
	unprompted []*stratum
	// clocked has the strata that any move of the clock may concern, without a timeline to say so.
	clocked []*stratum
	// timelines has the relations that are timed. Each of waits has the next time that one rule waits on.
	timelines, waits []*relation

	// registers is what every machine starts with: room for the variables of any rule, then the constants.
	registers []uint64
	variables int
	texts     texts
	machines  sync.Pool
}

// relation is the shape of a table, and its place in the plan.
type relation struct {
	id          int
	types       []value.Type
	textColumns []int
	stride      int
	// readers has the strata that a change to it concerns.
	readers []*stratum
	// watched is set if Settle reports its changes.
	watched *check.Relation
	// aggregate is set if each row is the key of a group.
	aggregate *aggregate
	// timed is true if the first column is a time, and readers care only when the clock crosses it.
	timed bool
}

func newRelation(types []value.Type) *relation {
	rel := &relation{types: types, stride: header + len(types)}
	for c, typ := range types {
		if typ == value.TypeText {
			rel.textColumns = append(rel.textColumns, c)
		}
	}
	return rel
}

// stratum is rules that are brought up to date together.
type stratum struct {
	id    int
	heads []*relation
	// source is nil if lowering added the stratum.
	source *check.Stratum
	// whole finds every match from nothing, and changes finds those that changes to earlier strata
	// add or take away. rounds, in a recursive stratum, follows up its own rows.
	whole, changes, rounds []*variant
	// rescanned has the relations that its unmaintained aggregates read. If one changes, or the clock
	// moves and rescansClock is set, the stratum is derived afresh.
	rescanned    []*relation
	rescansClock bool
	// readsClock is true if one of its own conditions is passed.
	readsClock bool
	// creator is set for recursion that makes new values, and so may never end: it is a rule that does.
	creator *check.Rule
	// scanned has the relations that its rounds may have to go through whole, for each row.
	scanned []*relation
}

// Compile plans a program that was checked without errors. Settle will report the changes to the
// relations in watch.
func Compile(p *check.Program, watch []*check.Relation) *Plan {
	plan := &Plan{texts: texts{constants: &texts{}}}
	for _, r := range p.Rules {
		// Each aggregate may need a second result, for the time that it waits on.
		plan.variables = max(plan.variables, 2*len(r.Vars))
	}
	for _, rel := range p.Relations {
		// A projection has a variable for each column.
		plan.variables = max(plan.variables, len(rel.Columns))
		types := make([]value.Type, len(rel.Columns))
		for i, c := range rel.Columns {
			types[i] = c.Type
		}
		plan.addRelation(types)
	}
	plan.registers = make([]uint64, plan.variables)
	for _, rel := range watch {
		plan.relations[rel.ID].watched = rel
	}
	c := &compiler{Plan: plan, constants: map[value.Value]int{}, projections: map[string]*relation{}}
	for _, s := range p.Strata {
		c.lowerStratum(s)
	}
	plan.machines.New = func() any { return newMachine(plan) }
	return plan
}

func (p *Plan) addRelation(types []value.Type) *relation {
	rel := newRelation(types)
	rel.id, p.relations = len(p.relations), append(p.relations, rel)
	return rel
}
