package history

import (
	"context"
	"slices"

	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/record"
	"github.com/tarski/tarski/internal/rules/explain"
	"github.com/tarski/tarski/internal/value"
)

// proveControls proves the control.* facts behind the first few records in e that the rules wrote.
func (h *History) proveControls(ctx context.Context, e *Explanation) error {
	events := slices.Clone(e.Life)
	for _, proof := range e.Proofs {
		for _, evidence := range proof.Evidence {
			events = append(events, evidence.Event)
		}
	}
	proved := map[uint64]bool{}
	for _, event := range events {
		if event.Source != lineage.RuleSource || event.Effect == "" || proved[event.Head] || len(proved) == maxMatches {
			continue
		}
		proved[event.Head] = true
		s, err := h.store.Lineage(ctx, e.Lineage)
		if err != nil {
			return err
		}
		p, err := h.programAt(ctx, s, event.Head)
		if err != nil {
			return err
		}
		pattern := explain.Pattern{Relation: p.Builtins.Resolve, Columns: []int{0}, Values: value.Row{value.Text(event.Effect)}}
		if event.Kind == record.KindCancelled {
			pattern.Relation = p.Builtins.Cancel
		}
		control, err := h.proveAt(ctx, s, p, event.Head-1, pattern)
		if err != nil {
			return err
		}
		e.Controls = append(e.Controls, control)
	}
	return nil
}
