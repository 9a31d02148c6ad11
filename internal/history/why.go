package history

import (
	"context"
	"slices"

	"github.com/tarski/tarski/internal/classify"
	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/record"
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
// latest head under the current program, which loaded shows, and otherwise under the program of that head.
func (h *History) Why(ctx context.Context, name, fact string, at uint64, loaded Visit) (*Explanation, error) {
	m, pattern, err := h.momentOf(ctx, name, fact, at, loaded)
	if err != nil {
		return nil, err
	}
	e, err := h.inquire(ctx, m, func(q *inquiry) error {
		if err := checkGuess(ctx, q.Lineage, pattern); err != nil {
			return err
		}
		return q.prove(ctx, pattern)
	})
	if err != nil {
		return nil, err
	}
	return e, h.proveControls(ctx, e)
}

// WhyHold says what a hold is for, and proves it if it is a violation. at and loaded are as for Why.
func (h *History) WhyHold(ctx context.Context, name, id string, at uint64, loaded Visit) (*Explanation, error) {
	m, err := h.moment(ctx, name, at, loaded)
	if err != nil {
		return nil, err
	}
	e, err := h.inquire(ctx, m, func(q *inquiry) error {
		hold, invariant, violation, err := q.Cause(id)
		if masks(ctx, q.Lineage) {
			hold.Detail = classify.Masked
		}
		if q.answer.Hold, q.answer.Holds = &hold, true; err != nil || invariant == nil {
			return err
		}
		return q.prove(ctx, explain.Exactly(invariant, violation))
	})
	if err != nil {
		return nil, err
	}
	return e, h.proveControls(ctx, e)
}

// WhyNot is Why without proofs: of an intent that does hold, it says only what keeps it from being sent.
func (h *History) WhyNot(ctx context.Context, name, fact string, at uint64, loaded Visit) (*Explanation, error) {
	m, pattern, err := h.momentOf(ctx, name, fact, at, loaded)
	if err != nil {
		return nil, err
	}
	return h.inquire(ctx, m, func(q *inquiry) error {
		if err := checkGuess(ctx, q.Lineage, pattern); err != nil {
			return err
		}
		// Of many rows, those that have not gone out are the ones that were asked about.
		rows := q.examine(pattern, func(row value.Row) bool {
			standing, isIntent := q.Standing(pattern.Relation, row)
			return isIntent && (!standing.Admitted || standing.Effect.State != record.Succeeded.String())
		})
		if q.answer.WhyNot == nil {
			q.answer.WhyNot = explain.WhyNot(q.Facts(pattern.Relation), pattern)
		}
		return q.finish(ctx, pattern, rows)
	})
}

// proveAt proves a pattern at an earlier head, under a program.
func (h *History) proveAt(ctx context.Context, s journal.Summary, p *lineage.Program, head uint64, pattern explain.Pattern) (*Explanation, error) {
	return h.inquire(ctx, moment{s: s, program: p, head: head}, func(q *inquiry) error { return q.prove(ctx, pattern) })
}

// examine answers without proofs, and returns the rows that the answer is about: the first that
// match and are preferred or, if none is, the first that match.
func (q *inquiry) examine(pattern explain.Pattern, preferred func(value.Row) bool) []value.Row {
	e, db := q.answer, q.Facts(pattern.Relation)
	rows := slices.SortedFunc(pattern.Rows(db), value.CompareRows)
	if e.Fact, e.Holds, e.Matches = pattern.String(), len(rows) > 0, len(rows); !e.Holds {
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
		if standing, isIntent := q.Standing(pattern.Relation, row); isIntent {
			e.Intents = append(e.Intents, standing)
		}
	}
	return chosen
}

func (q *inquiry) prove(ctx context.Context, pattern explain.Pattern) error {
	if lineage.OnDemand(pattern.Relation) && q.gone == nil {
		return errUntraced
	}
	rows := q.examine(pattern, func(value.Row) bool { return true })
	for _, row := range rows {
		proof, err := explain.Why(q.Facts(pattern.Relation), pattern.Relation, row)
		if err != nil {
			return err
		}
		q.cite(proof)
	}
	return q.finish(ctx, pattern, rows)
}

// finish notes what the log knows of missing rows, and masks the answer.
func (q *inquiry) finish(ctx context.Context, pattern explain.Pattern, rows []value.Row) error {
	if !q.gone.annotate(q.Lineage, q.answer.WhyNot) {
		return errUntraced
	}
	q.answer.mask(ctx, q.Lineage, pattern, rows)
	return nil
}
