package history

import (
	"context"
	"iter"

	"github.com/tarski/tarski/internal/chunk"
	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/record"
)

// Estate is what must be known of a log before it is deleted.
type Estate struct {
	// Run is true if it has a workflow run, and Parent is the effect that started that.
	Run    bool
	Parent *record.Parent
	// Chunked is true if it has large records.
	Chunked bool
	// Prefixes are those of the keys that are only the lineage's.
	Prefixes []string
}

// Estate reads a log. keyOf gives the key that an effect may have left in the store, or "".
// After an error the estate has what was found so far.
func (h *History) Estate(ctx context.Context, s journal.Summary, keyOf func(tool, effect string) string) (Estate, error) {
	e := Estate{Prefixes: []string{snapshotPrefix + s.Name + "/"}}
	for r, err := range h.stored(ctx, s, 0) {
		if err != nil {
			return e, err
		}
		// A copy has the ids of its origin, and nothing that they name.
		if e.Chunked = e.Chunked || r.Large != nil; s.Status.Detached || r.Kind != record.KindRunStarted && r.Kind != record.KindAdmitted {
			continue
		}
		switch r, err := h.unpack(ctx, s, r); {
		case err != nil:
			return e, err
		case r.Run != nil:
			e.Run, e.Parent = true, r.Run.Parent
		case r.Admission != nil && r.Admission.Request != nil:
			if key := keyOf(r.Admission.Request.Tool, r.Admission.Effect); key != "" {
				e.Prefixes = append(e.Prefixes, key)
			}
		}
	}
	return e, nil
}

// LargeRecords yields the tree of every large record in the store. It needs no key: a record is sealed
// before it is cut into chunks, so its stand-in is in the clear.
func (h *History) LargeRecords(ctx context.Context) iter.Seq2[chunk.Tree, error] {
	return func(yield func(chunk.Tree, error) bool) {
		for s, err := range journal.AllLineages(ctx, h.store, journal.Query{}) {
			if err != nil {
				yield(chunk.Tree{}, err)
				return
			}
			for r, err := range h.stored(ctx, s, 0) {
				switch {
				case journal.IsDeleted(err):
				case err != nil:
					yield(chunk.Tree{}, err)
					return
				case r.Large != nil && !yield(chunk.DecodeTree(r.Large)):
					return
				}
			}
		}
	}
}
