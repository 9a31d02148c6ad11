package history

import (
	"context"
	"slices"

	"github.com/tarski/tarski/internal/classify"
	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/record"
	"github.com/tarski/tarski/internal/rules/check"
	"github.com/tarski/tarski/internal/rules/explain"
	"github.com/tarski/tarski/internal/value"
)

// maxMatches bounds the rows that one pattern has explained.
const maxMatches = 5

// Explanation says why a fact holds or does not, or why an effect was admitted.
type Explanation struct {
	Lineage string `json:"lineage"`
	// Head is where it is true: for an effect, just before its admission.
	Head    uint64 `json:"head"`
	Program string `json:"program"`
	// Detached is true of a fork or an import, which sends nothing.
	Detached bool   `json:"detached,omitempty"`
	Fact     string `json:"fact"`
	Holds    bool   `json:"holds"`
	// Matches counts the rows that match. Only the first few are explained.
	Matches int                 `json:"matches"`
	Proofs  []Proof             `json:"proofs,omitempty"`
	WhyNot  *explain.Refutation `json:"why_not,omitempty"`
	// Intents says what has come of each explained row of an intent.
	Intents []lineage.Standing `json:"intents,omitempty"`
	// Operators has what operators did to the effects that the proofs rest on.
	Operators []Event `json:"operators,omitempty"`
	// Effect is set if one was asked about, and Life then has all that became of it, with the
	// waivers that let it through.
	Effect string  `json:"effect,omitempty"`
	Life   []Event `json:"life,omitempty"`
	// Controls proves the control.* facts that settled those effects, each just before it acted.
	Controls []*Explanation `json:"controls,omitempty"`
	// Hold is set if one was asked about. Only a violation has a Fact and a proof.
	Hold *lineage.Holding `json:"hold,omitempty"`
}

// Why proves the first rows that match a fact, or says why there are none. With at 0 that is at the
// latest head under the current program, and otherwise under the program of that head.
func (h *History) Why(ctx context.Context, name, fact string, at uint64) (*Explanation, error) {
	s, p, head, err := h.moment(ctx, name, at)
	if err != nil {
		return nil, err
	}
	pattern, err := explain.ParseFact(p.Program, fact)
	if err != nil {
		return nil, err
	}
	e, err := h.prove(ctx, s, p, head, pattern, true)
	if err != nil {
		return nil, err
	}
	return e, h.proveControls(ctx, s, e)
}

// WhyHold says what a hold is for, and proves it if it is a violation. at is as for Why.
func (h *History) WhyHold(ctx context.Context, name, id string, at uint64) (*Explanation, error) {
	s, p, head, err := h.moment(ctx, name, at)
	if err != nil {
		return nil, err
	}
	l := lineage.New(p, name)
	if err := l.Load(Through(h.Records(ctx, s, 0), head)); err != nil {
		return nil, err
	}
	hold, invariant, violation, err := l.Cause(id)
	if err != nil {
		return nil, err
	}
	if masks(ctx, l) {
		hold.Detail = classify.Masked
	}
	e := &Explanation{Lineage: name, Head: head, Program: p.Digest, Detached: l.Detached(), Holds: true}
	if invariant != nil {
		if e, err = h.prove(ctx, s, p, head, explain.Exactly(invariant, violation), false); err != nil {
			return nil, err
		}
	}
	e.Hold = &hold
	return e, h.proveControls(ctx, s, e)
}

// WhyNot is Why without proofs: of an intent that does hold, it says only what keeps it from being sent.
func (h *History) WhyNot(ctx context.Context, name, fact string, at uint64) (*Explanation, error) {
	s, p, head, err := h.moment(ctx, name, at)
	if err != nil {
		return nil, err
	}
	pattern, err := explain.ParseFact(p.Program, fact)
	if err != nil {
		return nil, err
	}
	l, gone := lineage.New(p, s.Name), removals{}
	l.Trace = gone.trace
	if err := l.Load(Through(h.Records(ctx, s, 0), head)); err != nil {
		return nil, err
	}
	if err := checkGuess(ctx, l, pattern); err != nil {
		return nil, err
	}
	// Of many rows, those that have not gone out are the ones that were asked about.
	e, rows := examine(l, s.Name, pattern, func(row value.Row) bool {
		standing, isIntent := l.Standing(pattern.Relation, row)
		return isIntent && (!standing.Admitted || standing.Effect.State != record.Succeeded.String())
	})
	if e.WhyNot == nil {
		e.WhyNot = explain.WhyNot(l.Facts(pattern.Relation), pattern)
	}
	gone.annotate(l, e.WhyNot)
	e.mask(ctx, l, pattern, rows)
	return e, nil
}

func (h *History) moment(ctx context.Context, name string, at uint64) (s journal.Summary, p *lineage.Program, head uint64, err error) {
	s, err = h.store.Lineage(ctx, name)
	if s.Name = name; err != nil || at == 0 {
		return s, h.current, s.Tip.Head, err
	}
	p, err = h.programAt(ctx, s, at)
	return s, p, at, err
}

// examine returns an explanation without proofs, and the rows that it is about: the first that
// match and are preferred or, if none is, the first that match.
func examine(l *lineage.Lineage, name string, pattern explain.Pattern, preferred func(value.Row) bool) (*Explanation, []value.Row) {
	db := l.Facts(pattern.Relation)
	rows := slices.SortedFunc(pattern.Rows(db), value.CompareRows)
	e := &Explanation{
		Lineage: name, Head: l.Head(), Program: l.Program().Digest, Detached: l.Summary().Detached,
		Fact: pattern.String(), Holds: len(rows) > 0, Matches: len(rows),
	}
	if !e.Holds {
		e.WhyNot = explain.WhyNot(db, pattern)
	}
	var chosen []value.Row
	for i := 0; i < len(rows) && len(chosen) < maxMatches; i++ {
		if preferred(rows[i]) {
			chosen = append(chosen, rows[i])
		}
	}
	if chosen == nil {
		chosen = rows[:min(len(rows), maxMatches)]
	}
	for _, row := range chosen {
		if standing, isIntent := l.Standing(pattern.Relation, row); isIntent {
			e.Intents = append(e.Intents, standing)
		}
	}
	return e, chosen
}

// prove proves a pattern, which is guessed if the caller chose its values.
func (h *History) prove(ctx context.Context, s journal.Summary, p *lineage.Program, head uint64, pattern explain.Pattern, guessed bool) (*Explanation, error) {
	l, origins, gone := lineage.New(p, s.Name), origins{}, removals{}
	l.Trace = func(r *record.Record, relation *check.Relation, row value.Row, added bool) {
		origins.trace(r, relation, row, added)
		gone.trace(r, relation, row, added)
	}
	if err := l.Load(Through(h.Records(ctx, s, 0), head)); err != nil {
		return nil, err
	}
	if err := checkGuess(ctx, l, pattern); err != nil && guessed {
		return nil, err
	}
	e, rows := examine(l, s.Name, pattern, func(value.Row) bool { return true })
	for _, row := range rows {
		proof, err := explain.Why(l.Facts(pattern.Relation), pattern.Relation, row)
		if err != nil {
			return nil, err
		}
		e.Proofs = append(e.Proofs, Proof{Nodes: proof.Nodes})
	}
	gone.annotate(l, e.WhyNot)
	err := h.annotate(ctx, e, origins, Through(h.Records(ctx, s, 0), head))
	e.mask(ctx, l, pattern, rows)
	return e, err
}
