package history

import (
	"context"
	"errors"

	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/rules/explain"
)

// Visit shows a lineage at its latest head to look, and returns once all that it saw is on disk.
type Visit func(name string, look func(*lineage.Lineage) error) error

// moment is a head of a lineage, and the program to explain it under.
type moment struct {
	s       journal.Summary
	program *lineage.Program
	head    uint64
	// loaded is nil unless the latest head is meant.
	loaded Visit
}

func (h *History) moment(ctx context.Context, name string, at uint64, loaded Visit) (moment, error) {
	s, err := h.store.Lineage(ctx, name)
	if s.Name = name; err != nil || at == 0 {
		return moment{s, h.current, s.Tip.Head, loaded}, err
	}
	p, err := h.programAt(ctx, s, at)
	return moment{s: s, program: p, head: at}, err
}

func (h *History) momentOf(ctx context.Context, name, fact string, at uint64, loaded Visit) (m moment, pattern explain.Pattern, err error) {
	if m, err = h.moment(ctx, name, at, loaded); err == nil {
		pattern, err = explain.ParseFact(m.program.Program, fact)
	}
	return m, pattern, err
}

// inquiry is a lineage while a question is put to it.
type inquiry struct {
	*lineage.Lineage
	answer *Explanation
	// gone is nil unless the lineage was read from its log with a trace.
	gone removals
	// cited has, by head, the nodes of the answer's proofs that the record gave.
	cited map[uint64][]place
}

// errUntraced is from a question that needs more of the past than a loaded lineage keeps.
var errUntraced = errors.New("the log must be read")

// inquire puts a question to the loaded lineage or, if that cannot answer, to one that is read from the log.
func (h *History) inquire(ctx context.Context, m moment, question func(*inquiry) error) (*Explanation, error) {
	var q inquiry
	ask := func(l *lineage.Lineage) error {
		if l.Program() != m.program {
			return errUntraced
		}
		q.Lineage, q.cited = l, map[uint64][]place{}
		q.answer = &Explanation{Lineage: m.s.Name, Head: l.Head(), Program: m.program.Digest, Detached: l.Detached()}
		return question(&q)
	}
	visit, err := m.loaded, errUntraced
	if visit != nil {
		err = visit(m.s.Name, ask)
	}
	if errors.Is(err, errUntraced) {
		l := lineage.New(m.program, m.s.Name)
		q.gone = removals{}
		l.Trace, visit = q.gone.trace, func(_ string, look func(*lineage.Lineage) error) error { return look(l) }
		if err = l.Load(Through(h.recordsAhead(ctx, m.s, 0), m.head)); err == nil {
			err = ask(l)
		}
	}
	if err != nil {
		return nil, err
	}
	return q.answer, h.annotate(ctx, q.answer, q.cited, visit)
}
