// Package history owns the stored past: the programs that lineages ran under, and every question
// that is answered by reading a log again. It sees only what is on disk and executes nothing.
package history

import (
	"context"
	"iter"
	"sync"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/record"
)

// History reads one store. It is safe for concurrent use.
type History struct {
	store journal.Store
	// current is the program of a lineage that has none yet.
	current *lineage.Program
	// programs maps digests to *lineage.Program.
	programs sync.Map
}

// New returns the history in a store that is open under the given program.
func New(store journal.Store, current *lineage.Program) *History {
	h := &History{store: store, current: current}
	h.programs.Store(current.Digest, current)
	return h
}

// Records yields a lineage's records after a head, up to s.Tip, with the hash chain verified.
func (h *History) Records(ctx context.Context, s journal.Summary, after uint64) iter.Seq2[*record.Record, error] {
	return func(yield func(*record.Record, error) bool) {
		if after >= s.Tip.Head {
			return
		}
		for frame, err := range journal.Read(ctx, h.store, s) {
			if err != nil {
				yield(nil, err)
				return
			}
			if frame.Last <= after {
				continue
			}
			for r, err := range record.Decode(frame.Data, frame.First) {
				if err != nil {
					problem := diag.From(err)
					problem.Message = "lineage " + s.Name + ": " + problem.Message
					yield(nil, problem)
					return
				}
				if r.Head > after && !yield(r, nil) {
					return
				}
			}
		}
	}
}

// Through ends a sequence of records after the given head.
func Through(records iter.Seq2[*record.Record, error], head uint64) iter.Seq2[*record.Record, error] {
	return func(yield func(*record.Record, error) bool) {
		for r, err := range records {
			if err == nil && r.Head > head || !yield(r, err) {
				return
			}
		}
	}
}

// Lineages yields the summaries that a query selects, in order of name, a page at a time. The
// system lineage is left out.
func (h *History) Lineages(ctx context.Context, q journal.Query) iter.Seq2[journal.Summary, error] {
	return func(yield func(journal.Summary, error) bool) {
		for q.Limit = 1024; ; {
			page, err := h.store.Lineages(ctx, q)
			if err != nil {
				yield(journal.Summary{}, err)
				return
			}
			for _, s := range page {
				if q.After = s.Name; s.Name != lineage.System && !yield(s, nil) {
					return
				}
			}
			if len(page) < q.Limit {
				return
			}
		}
	}
}
