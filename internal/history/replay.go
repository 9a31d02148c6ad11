package history

import (
	"context"
	"fmt"
	"iter"
	"strings"

	"github.com/tarski/tarski/internal/classify"
	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/record"
)

// Replayed is what replaying one lineage found.
type Replayed struct {
	Lineage string `json:"lineage"`
	OK      bool   `json:"ok"`
	// Head is the last head if all is well, and otherwise the first that is not.
	Head uint64 `json:"head"`
	// Admissions and Activations count those that were checked.
	Admissions  int `json:"admissions"`
	Activations int `json:"activations"`
	// Snapshot is the head of the one that was compared with the log, if there is one in use.
	Snapshot uint64 `json:"snapshot,omitempty"`
	Code     string `json:"code,omitempty"`
	Detail   string `json:"detail,omitempty"`
}

// Replay checks the named lineage, or every one for "": its hash chain, and that each admission is
// what the program of its time called for. A fault in a lineage is a result, not an error.
// For every one, it first has the store check that a listing misses none.
func (h *History) Replay(ctx context.Context, name string) iter.Seq2[Replayed, error] {
	return func(yield func(Replayed, error) bool) {
		told := map[string]bool{}
		if name == "" {
			damage, err := journal.Check(ctx, h.store)
			if err != nil {
				yield(Replayed{}, err)
				return
			}
			for _, d := range damage {
				problem := ProblemOf(d.Lineage, d.Err)
				if told[d.Lineage] = true; !yield(Replayed{Lineage: d.Lineage, Head: 1, Code: problem.Code, Detail: problem.Detail}, nil) {
					return
				}
			}
			if s, err := h.store.Lineage(ctx, lineage.System); (err != nil || s.Tip.Head > 0) && !yield(h.replay(ctx, s, err)) {
				return
			}
		}
		for s, err := range h.selected(ctx, name) {
			if err == nil && told[s.Name] {
				continue
			}
			result, err := h.replay(ctx, s, err)
			if name == "" && journal.IsDeleted(err) {
				continue
			}
			if !yield(result, err) {
				return
			}
		}
	}
}

func (h *History) replay(ctx context.Context, s journal.Summary, err error) (Replayed, error) {
	if err != nil {
		return Replayed{}, err
	}
	a := auditor{History: h, summary: s}
	err = a.run(ctx)
	var snapshot uint64
	if err == nil {
		if snapshot, err = h.checkSnapshot(ctx, s); err != nil {
			a.sound, a.class = snapshot-1, classify.Public // the log has passed, and this error quotes none of it
		}
	}
	result := Replayed{Lineage: s.Name, OK: err == nil, Head: a.sound, Admissions: a.admissions, Activations: a.activations, Snapshot: snapshot}
	if err != nil {
		if interrupted(ctx, err) {
			return result, err
		}
		problem := ProblemOf(s.Name, err)
		result.Head, result.Code, result.Detail = a.sound+1, problem.Code, problem.Detail
		if a.class != classify.Public && problem.Code != "store.corrupt" && !reveals(ctx) {
			result.Detail = classify.Masked
		}
		if !strings.HasPrefix(result.Detail, "lineage ") {
			result.Detail = fmt.Sprintf("lineage %q, head %d: %s", s.Name, result.Head, result.Detail)
		}
	}
	return result, nil
}

// auditor goes through one lineage.
type auditor struct {
	*History
	summary journal.Summary
	// audit is that of the program last activated, and sound the last head that has passed.
	audit                   *lineage.Audit
	sound                   uint64
	admissions, activations int
	class                   classify.Class
}

func (a *auditor) run(ctx context.Context) error {
	for r, err := range a.Records(ctx, a.summary, 0) {
		if err == nil {
			err = a.step(ctx, r)
		}
		if err != nil {
			return err
		}
		a.sound++
	}
	if a.sound != a.summary.Tip.Head {
		return a.damaged("the last frame does not have the records that it claims")
	}
	return a.end()
}

func (a *auditor) step(ctx context.Context, r *record.Record) error {
	switch a.class = max(a.class, r.Class); {
	case r.Head != a.sound+1:
		return a.damaged("a frame does not have the records that it claims")
	case r.Head > 1 && r.Origin != "":
		return a.damaged("only a first record can have an origin")
	case a.summary.Name == lineage.System:
		return nil // it has no rules
	case activates(r):
		if err := a.activate(ctx, r); err != nil {
			return err
		}
	case a.audit == nil:
		return a.damaged("no program has been activated")
	}
	err := a.audit.Step(r)
	if err == nil && r.Admission != nil {
		a.admissions++
	}
	return err
}

// activate goes on as a node does after a change of program: it reads the log so far under the new one.
func (a *auditor) activate(ctx context.Context, r *record.Record) error {
	if err := a.end(); err != nil {
		return err
	}
	p, err := a.Program(ctx, r.Note.Program)
	if err != nil {
		return err
	}
	l := lineage.New(p, a.summary.Name)
	a.audit = l.Audit()
	a.activations++
	if r.Head == 1 {
		return nil // no rule may run before the first record has said whose ids a fork has
	}
	return l.Load(Through(a.Records(ctx, a.summary, 0), r.Head-1))
}

func (a *auditor) end() error {
	if a.audit == nil {
		return nil
	}
	return a.audit.End()
}

func (a *auditor) damaged(fault string) error {
	return journal.Corrupt("lineage %q, head %d: %s", a.summary.Name, a.sound+1, fault)
}
