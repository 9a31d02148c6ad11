package lineage

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/record"
)

// Audit folds stored records one head at a time, and checks that each admission, and each act of
// a control rule, is just what the rules called for at that moment.
type Audit struct {
	l     *Lineage
	brood int
	// last is the record before the next.
	last record.Record
}

// Audit takes over a lineage that has been loaded, under the program that the next record
// activates, with all the records before that one.
func (l *Lineage) Audit() *Audit { return &Audit{l: l} }

// Step takes the next record. It fails with "replay.diverged" if the rules disagree with it.
func (a *Audit) Step(r *record.Record) error {
	// A restore comes before the reactions to an activation, if one command recorded both.
	together := r.Kind == record.KindRestored && a.last.Kind == record.KindActivated && a.last.Time == r.Time
	if a.last.Kind, a.last.Time = r.Kind, r.Time; r.Kind != record.KindActivated && !together {
		a.l.now = record.Moment(r.Time)
		if err := a.expect(r); err != nil {
			return err
		}
	}
	if err := a.l.fold(r); err != nil {
		return err
	}
	_ = a.l.settle()
	return nil
}

// End checks that the rules call for nothing after the last record under this program.
func (a *Audit) End() error { return a.expect(&record.Record{Head: a.l.head + 1}) }

func (a *Audit) expect(r *record.Record) error {
	want := a.l.reaction(&a.brood)
	if want == nil {
		a.brood = 0
		if !IsReaction(r) {
			return nil
		}
	} else if want.Kind == r.Kind && want.Effect() == r.Effect() && a.sameAdmission(want.Admission, r.Admission) {
		return nil
	}
	has, due := gist(r), gist(want)
	if has == due {
		due = "it with another request, policy or code"
	}
	return diag.New("replay.diverged", "lineage %q, head %d: the log has %s, and the rules call for %s", a.l.stored, r.Head, has, due).
		WithClass(diag.Failed)
}

// IsReaction reports whether a record was called for by those before it, so that no log ends just short of it.
func IsReaction(r *record.Record) bool {
	switch r.Kind {
	case record.KindConflict, record.KindBackfill, record.KindRunaway, record.KindLapsed, record.KindDoubted:
		return true
	}
	return r.Admission != nil && r.Admission.Terms.Asker == record.Rules || r.Transition != nil && r.Source == RuleSource
}

func (a *Audit) sameAdmission(want, got *record.Admission) bool {
	switch {
	case want == nil:
		return true
	case got == nil || !slices.Equal(want.Row, got.Row):
		return false
	case a.l.program.Intent(want.Terms.Intent).Borrowed:
		// Its terms, and the check of its input, came from code that is not stored.
		return got.Request == nil || want.Request != nil && want.Request.Tool == got.Request.Tool &&
			bytes.Equal(want.Request.Input, got.Request.Input) && want.Status.Code == got.Status.Code
	}
	return want.Terms == got.Terms && sameRequest(want.Request, got.Request) && want.Status.State == got.Status.State && want.Status.Code == got.Status.Code
}

func sameRequest(a, b *effect.Request) bool {
	if a == nil || b == nil {
		return a == b
	}
	return a.Tool == b.Tool && a.Resource == b.Resource && a.Safety == b.Safety && a.Due == b.Due && bytes.Equal(a.Input, b.Input)
}

func gist(r *record.Record) string {
	switch {
	case r == nil || r.Kind == "":
		return "nothing"
	case r.Admission != nil:
		a := r.Admission
		return fmt.Sprintf("the admission of %s as %s, %s", a.Row.Fact(a.Terms.Intent), a.Effect, a.Status.State)
	case r.Transition != nil:
		return r.Kind + " of " + r.Transition.Effect
	}
	return r.Kind
}
