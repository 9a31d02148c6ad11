package history

import (
	"context"
	"slices"

	"github.com/tarski/tarski/internal/classify"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/record"
	"github.com/tarski/tarski/internal/rules/explain"
	"github.com/tarski/tarski/internal/value"
)

type revealKey struct{}

// Revealing returns a context in which answers have classified values. In any other they are masked.
func Revealing(ctx context.Context) context.Context { return context.WithValue(ctx, revealKey{}, true) }

func reveals(ctx context.Context) bool { return ctx.Value(revealKey{}) != nil }

func masks(ctx context.Context, l *lineage.Lineage) bool {
	return l.Class() != classify.Public && !reveals(ctx)
}

// Entry shows a record. One from before its kind was classified is masked as the present program says.
func (h *History) Entry(ctx context.Context, r *record.Record) record.Entry {
	if declared := h.current.Classified(r.Kind, ""); declared != nil {
		later := *r
		later.Fields, later.Class = r.Fields.With(declared), max(r.Class, declared.Class())
		r = &later
	}
	e := r.Entry()
	if reveals(ctx) {
		e.Reveal()
	}
	return e
}

// checkGuess refuses a question that would tell whether a masked column has some value.
func checkGuess(ctx context.Context, l *lineage.Lineage, pattern explain.Pattern) error {
	masked := l.Masked(pattern.Relation)
	if i := slices.IndexFunc(pattern.Columns, func(c int) bool { return masked != nil && masked[c] }); i >= 0 && masks(ctx, l) {
		return diag.New("classification.masked", "the column %q of %s is masked, so it cannot be asked about by value", pattern.Relation.Columns[pattern.Columns[i]].Name, pattern.Relation.Name).
			WithClass(diag.Forbidden).WithHint("write _ for it, or use --reveal")
	}
	return nil
}

// mask leaves an explanation its shape, its rules as they are written, and its facts by column.
func (e *Explanation) mask(ctx context.Context, l *lineage.Lineage, pattern explain.Pattern, rows []value.Row) {
	if !masks(ctx, l) {
		classify.Reveal(&e.Intents)
		return
	}
	masked := l.Masked(pattern.Relation)
	if len(pattern.Columns) == len(masked) {
		pattern.Values = masked.Mask(pattern.Values)
		e.Fact = pattern.String()
	}
	for _, proof := range e.Proofs {
		for i := range proof.Nodes {
			maskNode(l, &proof.Nodes[i])
		}
	}
	for i := range e.Intents {
		standing := &e.Intents[i]
		standing.Fact = masked.Mask(rows[i]).Fact(pattern.Relation.Name)
		for j := range standing.HeldBy {
			standing.HeldBy[j].Detail = classify.Masked
		}
	}
	if e.WhyNot != nil {
		maskRefutation(e.WhyNot)
		e.WhyNot.Fact = e.Fact
	}
}

func maskNode(l *lineage.Lineage, n *explain.Node) {
	switch {
	case n.Kind == explain.Stored || n.Kind == explain.Derived:
		relation := l.Program().Program.Relation(n.Relation)
		if masked := l.Masked(relation); masked != nil {
			names := value.ColumnNames(relation.Columns)
			n.Row = masked.Mask(n.Row)
			n.Text, n.Values = explain.Exactly(relation, n.Row).String(), value.Portable(value.AppendObject(nil, names, n.Row))
		}
	case n.Condition != nil:
		n.Text = n.Condition.Text
	default:
		n.Text = classify.Masked
	}
}

func maskRefutation(r *explain.Refutation) {
	r.Fact = r.Relation + "(" + classify.Masked + ")"
	r.Note = classify.Text(r.Note)
	if r.Example != "" {
		r.Example = r.Fact
	}
	for i := range r.Rules {
		f := &r.Rules[i]
		f.Given, f.Values, f.Blocker, f.Error = nil, classify.Text(f.Values), classify.Text(f.Blocker), classify.Text(f.Error)
		f.Members = nil
		if f.Because != nil {
			maskRefutation(f.Because)
		}
	}
}
