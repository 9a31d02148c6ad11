package history

import (
	"context"
	"iter"

	"github.com/tarski/tarski/internal/app"
	"github.com/tarski/tarski/internal/capability/blob"
	"github.com/tarski/tarski/internal/capability/claim"
	"github.com/tarski/tarski/internal/capability/state"
	"github.com/tarski/tarski/internal/chunk"
	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/record"
)

// Estate is what must be known of a log before it is deleted.
type Estate struct {
	// Run is true if it has a workflow run, and Parent is the effect that started that.
	Run    bool
	Parent *record.Parent
	// Chunked is true if it has large records, or blobs of its own.
	Chunked bool
	// Prefixes are those of the keys that are only the lineage's.
	Prefixes []string
}

// Estate reads a log. After an error the estate has what was found so far.
func (h *History) Estate(ctx context.Context, s journal.Summary) (Estate, error) {
	return h.estate(ctx, s, false)
}

// EstateOfRun is Estate for a lineage that has nothing but a run. For another it stops early, with Run false.
func (h *History) EstateOfRun(ctx context.Context, s journal.Summary) (Estate, error) {
	return h.estate(ctx, s, true)
}

func (h *History) estate(ctx context.Context, s journal.Summary, onlyRun bool) (Estate, error) {
	e := Estate{Prefixes: []string{snapshotPrefix + s.Name + "/"}}
	for r, err := range h.stored(ctx, s, through(s.Tip.Head)) {
		if err != nil {
			return e, err
		}
		// A run may be started in a lineage that has other uses, and its end is not theirs.
		if onlyRun && (!app.IsReservedKind(r.Kind) || r.Kind == record.KindAdmitted && !e.Run) {
			return Estate{}, nil
		}
		if ref, claims := claimIn(r); claims {
			e.Chunked, e.Prefixes = true, append(e.Prefixes, chunk.KeyFor(s.Name, ref))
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
			if key := state.KeyOf(r.Admission.Request.Tool, r.Admission.Effect); key != "" {
				e.Prefixes = append(e.Prefixes, key)
			}
		}
	}
	return e, nil
}

// claimIn takes a record as it is stored. One with a claim is small and public, and so no stand-in.
func claimIn(r *record.Record) (blob.Ref, bool) {
	if !r.IsReceipt() {
		return blob.Ref{}, false
	}
	return claim.In(r.Payload)
}

// shareClaims has the blobs that a copy claims outlast its source.
func (h *History) shareClaims(ctx context.Context, name string, c *Copy) error {
	blobs := chunk.NewBlobs(h.store)
	for r, err := range record.Decode(c.data.Bytes(), 1) {
		if err != nil {
			return err
		}
		if ref, claims := claimIn(r); claims {
			if err := blobs.Share(ctx, name, ref); err != nil {
				return err
			}
		}
	}
	return nil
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
			for r, err := range h.stored(ctx, s, through(s.Tip.Head)) {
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
