package history

import (
	"cmp"
	"iter"
	"maps"
	"slices"

	"github.com/tarski/tarski/internal/classify"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/record"
	"github.com/tarski/tarski/internal/value"
)

// ChangeKind is one way in which a program changes a lineage.
type ChangeKind string

// The kinds of change.
const (
	FactGained ChangeKind = "fact.gained"
	FactLost   ChangeKind = "fact.lost"
	// IntentAdmitted is in the change's State, under its Code.
	IntentAdmitted ChangeKind = "intent.admitted"
	// IntentHeld is derived, and is admitted blocked once its hold ends.
	IntentHeld ChangeKind = "intent.held"
	// IntentDisplaced stops being derived when others are admitted, and is admitted blocked if it comes back.
	IntentDisplaced ChangeKind = "intent.displaced"
	EffectConflict  ChangeKind = "effect.conflict"
	EffectCancelled ChangeKind = "effect.cancelled"
	EffectResolved  ChangeKind = "effect.resolved"
	// EffectOrphaned is open, and runs on although its intent is no longer derived.
	EffectOrphaned ChangeKind = "effect.orphaned"
	EffectHeld     ChangeKind = "effect.held"
	// EffectReleased is queued and no longer held, so it is sent with nobody unblocking it.
	EffectReleased ChangeKind = "effect.released"
	HoldBegun      ChangeKind = "hold.begun"
	HoldEnded      ChangeKind = "hold.ended"
)

var changeOrder = []ChangeKind{
	FactGained, FactLost, HoldBegun, HoldEnded, IntentAdmitted, IntentHeld, IntentDisplaced,
	EffectConflict, EffectCancelled, EffectResolved, EffectOrphaned, EffectHeld, EffectReleased,
}

// Change is one kind of change to one relation, or to the holds of one code, across lineages.
type Change struct {
	Kind     ChangeKind `json:"change"`
	Relation string     `json:"relation,omitempty"`
	// State and Code are what an effect is left with. A hold has only a Code.
	State   string   `json:"state,omitempty"`
	Code    string   `json:"code,omitempty"`
	Count   int      `json:"count"`
	Samples []Sample `json:"samples"`
}

// Sample is one of the things that a Change counts.
type Sample struct {
	Lineage string `json:"lineage"`
	// Text is a fact, or the cause of a hold. ID is that of the effect or hold, if it is one.
	Text string `json:"text"`
	ID   string `json:"id,omitempty"`
}

type changeKey struct {
	kind                  ChangeKind
	relation, state, code string
}

func compareChanges(a, b changeKey) int {
	return cmp.Or(
		cmp.Compare(slices.Index(changeOrder, a.kind), slices.Index(changeOrder, b.kind)),
		cmp.Compare(a.relation, b.relation), cmp.Compare(a.state, b.state), cmp.Compare(a.code, b.code),
	)
}

// comparison is one lineage under both programs, each brought up to the present.
type comparison struct {
	*planner
	name          string
	before, after *lineage.Lineage
	// masked hides every sample whole: the program under trial is the asker's own.
	masked bool
}

func (c comparison) count(key changeKey, text, id string) {
	change := c.changes[key]
	if change == nil {
		change = &Change{Kind: key.kind, Relation: key.relation, State: key.state, Code: key.code, Samples: []Sample{}}
		c.changes[key] = change
	}
	if change.Count++; len(change.Samples) < c.Samples {
		if c.masked {
			text = classify.Masked
		}
		change.Samples = append(change.Samples, Sample{Lineage: c.name, Text: text, ID: id})
	}
}

// run counts every change. open has the effects that the log leaves open.
func (c comparison) run(open []lineage.EffectView) {
	c.facts(FactGained, c.after, c.before)
	c.facts(FactLost, c.before, c.after)
	c.holds(HoldBegun, c.after, c.before)
	c.holds(HoldEnded, c.before, c.after)
	for _, r := range c.after.Written() {
		c.written(r)
	}
	c.intents(IntentHeld, c.after.Unadmitted())
	c.intents(IntentDisplaced, c.after.Displaced())
	for _, e := range open {
		c.effect(e)
	}
}

func (c comparison) intents(kind ChangeKind, rows iter.Seq2[string, value.Row]) {
	byIntent := map[string][]value.Row{}
	for intent, row := range rows {
		byIntent[intent] = append(byIntent[intent], row)
	}
	for _, intent := range slices.Sorted(maps.Keys(byIntent)) {
		c.rows(kind, intent, byIntent[intent])
	}
}

// facts counts the rows that one side has and the other lacks.
func (c comparison) facts(kind ChangeKind, has, lacks *lineage.Lineage) {
	for _, relation := range has.Program().Program.Relations {
		if !has.Program().Declares(relation) {
			continue
		}
		other := lacks.Program().Program.Relation(relation.Name)
		alike := other != nil && slices.EqualFunc(relation.Columns, other.Columns, func(a, b value.Column) bool { return a.Type == b.Type })
		var rows []value.Row
		for row := range has.Facts(relation).Rows(relation) {
			if !alike || !lacks.Facts(other).Contains(other, row) {
				rows = append(rows, row)
			}
		}
		c.rows(kind, relation.Name, rows)
	}
}

func (c comparison) rows(kind ChangeKind, relation string, rows []value.Row) {
	slices.SortFunc(rows, value.CompareRows)
	for _, row := range rows {
		c.count(changeKey{kind: kind, relation: relation}, row.Fact(relation), "")
	}
}

func (c comparison) holds(kind ChangeKind, has, lacks *lineage.Lineage) {
	shared := map[string]bool{}
	for _, hold := range lacks.Holds() {
		shared[hold.ID] = true
	}
	for _, hold := range has.Holds() {
		if !shared[hold.ID] {
			hold.Reveal()
			c.count(changeKey{kind: kind, code: hold.Code}, hold.Detail, hold.ID)
		}
	}
}

var changeOfRecord = map[string]ChangeKind{
	record.KindAdmitted: IntentAdmitted, record.KindConflict: EffectConflict,
	record.KindCancelled: EffectCancelled, record.KindResolved: EffectResolved,
}

// written counts a record that activation wrote.
func (c comparison) written(r *record.Record) {
	kind, matters := changeOfRecord[r.Kind]
	if !matters {
		return
	}
	var status record.Status
	if r.Admission != nil {
		status = r.Admission.Status
	} else {
		status = r.Transition.Status
	}
	intent, row, _ := c.after.IntentOf(r.Effect())
	c.count(changeKey{kind: kind, relation: intent, state: status.State.String(), code: status.Code}, row.Fact(intent), r.Effect())
}

// effect counts what changes for an open effect with no record to say so.
func (c comparison) effect(was lineage.EffectView) {
	is, err := c.after.Effect(was.ID, asRecorded)
	if err != nil || is.State == record.Succeeded.String() || is.State == record.Failed.String() {
		return
	}
	_, _, wasDerived := c.before.IntentOf(was.ID)
	intent, row, isDerived := c.after.IntentOf(was.ID)
	count := func(kind ChangeKind) {
		c.count(changeKey{kind: kind, relation: intent, state: is.State}, row.Fact(intent), is.ID)
	}
	if wasDerived && !isDerived {
		count(EffectOrphaned)
	}
	switch wasHeld, isHeld := was.WaitsFor == "held", is.WaitsFor == "held"; {
	case isHeld && !wasHeld:
		count(EffectHeld)
	case wasHeld && !isHeld && is.State == was.State:
		count(EffectReleased)
	}
}
