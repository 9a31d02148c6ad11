package history

import (
	"context"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/record"
)

// At returns a lineage as it was at a head, under the program that was active then.
func (h *History) At(ctx context.Context, name string, head uint64) (*lineage.Lineage, error) {
	s, err := h.store.Lineage(ctx, name)
	if err != nil {
		return nil, err
	}
	p, err := h.programAt(ctx, s, head)
	if err != nil {
		return nil, err
	}
	l := lineage.New(p, name)
	return l, l.Load(Through(h.recordsAhead(ctx, s, 0), head))
}

func (h *History) programAt(ctx context.Context, s journal.Summary, head uint64) (*lineage.Program, error) {
	if err := reaches(s, head); err != nil {
		return nil, err
	}
	digest := h.current.Digest
	for r, err := range Through(h.Records(ctx, s, 0), head) {
		if err != nil {
			return nil, err
		}
		if activates(r) {
			digest = r.Note.Program
		}
	}
	return h.Program(ctx, digest)
}

func reaches(s journal.Summary, head uint64) error {
	if head > s.Tip.Head {
		return diag.New("lineage.head.unknown", "lineage %q ends at head %d, so it has no head %d", s.Name, s.Tip.Head, head).WithClass(diag.NotFound)
	}
	return nil
}

func activates(r *record.Record) bool { return r.Kind == record.KindActivated && r.Note != nil }
