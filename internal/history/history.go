// Package history owns the stored past: the programs that lineages ran under, and every question
// that is answered by reading a log again. It sees only what is on disk and executes nothing, and
// the only records that it writes are copies, which never dispatch.
package history

import (
	"context"
	"iter"
	"sync"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/record"
	"github.com/tarski/tarski/internal/seal"
)

// History reads one store. It is safe for concurrent use.
type History struct {
	// Key must be set before use, unless nothing is sensitive.
	Key *seal.Key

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
	return h.Within(ctx, s, []lineage.Span{{First: after + 1, Last: s.Tip.Head}})
}

// Within yields the records in some spans of a log, which are in order. No frame is read twice.
func (h *History) Within(ctx context.Context, s journal.Summary, spans []lineage.Span) iter.Seq2[*record.Record, error] {
	return func(yield func(*record.Record, error) bool) {
		for r, err := range h.stored(ctx, s, spans...) {
			if err == nil && (r.Large != nil || r.Sealed != nil) {
				r, err = h.unpack(ctx, s, r)
			}
			if !yield(r, err) || err != nil {
				return
			}
		}
	}
}

// through is the span of a log up to a head.
func through(head uint64) lineage.Span { return lineage.Span{First: 1, Last: head} }

// stored is Within with stand-ins left as they are.
func (h *History) stored(ctx context.Context, s journal.Summary, spans ...lineage.Span) iter.Seq2[*record.Record, error] {
	return func(yield func(*record.Record, error) bool) {
		for rest := spans; len(rest) > 0 && rest[0].First <= min(rest[0].Last, s.Tip.Head); {
			var err error
			if rest, err = h.readOn(ctx, s, rest, yield); err != nil {
				yield(nil, err)
			}
		}
	}
}

// readOn yields records for as long as each frame has some of the spans, and returns the spans that are then left.
func (h *History) readOn(ctx context.Context, s journal.Summary, spans []lineage.Span, yield func(*record.Record, error) bool) ([]lineage.Span, error) {
	for frame, err := range journal.ReadAfter(ctx, h.store, s, spans[0].First-1) {
		if err != nil {
			return nil, err
		}
		for r, err := range record.Decode(frame.Data, frame.First) {
			if err != nil {
				return nil, within(s, err)
			}
			if r.Head >= spans[0].First && !yield(r, nil) {
				return nil, nil
			}
			if r.Head >= spans[0].Last {
				if spans = spans[1:]; len(spans) == 0 {
					return nil, nil
				}
			}
		}
		if spans[0].First > frame.Last+1 {
			return spans, nil
		}
	}
	return nil, nil
}

// unpack returns the record that r stands for, which may be itself.
func (h *History) unpack(ctx context.Context, s journal.Summary, r *record.Record) (_ *record.Record, err error) {
	if r.Large != nil {
		r, err = h.expand(ctx, r)
	}
	if err == nil && r.Sealed != nil {
		r, err = h.unseal(r)
	}
	if err != nil {
		return nil, journal.Overtaken(ctx, h.store, s.Name, within(s, err))
	}
	return r, nil
}

func within(s journal.Summary, err error) error {
	problem := diag.From(err)
	problem.Message = "lineage " + s.Name + ": " + problem.Message
	return problem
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
		for s, err := range journal.AllLineages(ctx, h.store, q) {
			if s.Name != lineage.System && !yield(s, err) {
				return
			}
		}
	}
}

// Existing returns the summary of a lineage that has records.
func (h *History) Existing(ctx context.Context, name string) (journal.Summary, error) {
	s, err := h.store.Lineage(ctx, name)
	if err == nil && s.Tip.Head == 0 {
		err = diag.New("lineage.not_found", "there is no lineage %q", name).WithClass(diag.NotFound).WithHint("tarski lineage list shows the names")
	}
	return s, err
}

// selected yields the named lineage or, if name is empty, all but the system's.
func (h *History) selected(ctx context.Context, name string) iter.Seq2[journal.Summary, error] {
	if name == "" {
		return h.Lineages(ctx, journal.Query{})
	}
	return func(yield func(journal.Summary, error) bool) { yield(h.Existing(ctx, name)) }
}

// Problem is an error that is part of an answer, and keeps only one lineage or change out of it.
type Problem struct {
	Lineage  string   `json:"lineage,omitempty"`
	Code     string   `json:"code"`
	Detail   string   `json:"detail"`
	Position diag.Pos `json:"position,omitzero"`
	Hint     string   `json:"hint,omitempty"`
}

// ProblemOf describes an error that concerns the named lineage, or all for "".
func ProblemOf(name string, err error) Problem {
	e := diag.From(err)
	return Problem{Lineage: name, Code: e.Code, Detail: e.Message, Position: e.Pos, Hint: e.Hint}
}

// interrupted reports whether an error says nothing of the log that was being read.
func interrupted(ctx context.Context, err error) bool {
	return ctx.Err() != nil || journal.IsDeleted(err) || diag.From(err).Class == diag.Unavailable
}
