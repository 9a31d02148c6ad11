package lineage

import (
	"fmt"
	"iter"
	"slices"

	"github.com/tarski/tarski/internal/app"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/record"
	"github.com/tarski/tarski/internal/rules/check"
	"github.com/tarski/tarski/internal/value"
)

// appearances says when the rows that can be approved last came to hold. Loading runs the rules
// only once, so it knows nothing of the heads before that.
type appearances struct {
	from  uint64
	heads map[string]uint64
}

func appearanceKey(relation *check.Relation, row value.Row) string {
	return string(row.AppendKey([]byte(relation.Name + " ")))
}

// watchApprovals starts the record of appearances at the present head.
func (l *Lineage) watchApprovals() {
	l.appeared = appearances{from: l.head}
	for _, relation := range l.program.approved {
		l.Watch(relation)
	}
}

func (l *Lineage) noteAppearances() {
	for _, c := range l.changes {
		switch {
		case !slices.Contains(l.program.approved, c.Relation):
		case c.Added:
			put(&l.appeared.heads, appearanceKey(c.Relation, c.Row), c.Head)
		default:
			delete(l.appeared.heads, appearanceKey(c.Relation, c.Row))
		}
	}
}

// Unseen says that an approval looks further back than the lineage remembers. Once Review has
// passed it through that head, it can be given again as of that head.
type Unseen struct{ Through uint64 }

func (u *Unseen) Error() string {
	return fmt.Sprintf("the log must be reviewed through head %d", u.Through)
}

// judge fails unless the row has held at every head from the approval's to this one.
func (l *Lineage) judge(a app.Approval) error {
	relation := l.program.Program.Relation(a.Relation)
	l.noteAppearances() // noting them again when they are taken changes nothing
	switch {
	case a.Blind && l.Masked(relation) != nil:
		return diag.New("approval.masked", "%s has masked columns, so only a principal with reveal may approve its rows", a.Relation).WithClass(diag.Forbidden)
	case a.Head > l.head:
		return diag.New("approval.head.invalid", "the approval names head %d, and the lineage ends at %d", a.Head, l.head)
	case !l.Facts(relation).Contains(relation, a.Row), l.appeared.heads[appearanceKey(relation, a.Row)] > a.Head:
		return stale(a)
	case a.Head < l.appeared.from:
		return &Unseen{Through: l.appeared.from}
	}
	return nil
}

// Review reads records into a new lineage, and fails unless the row holds at each from the approval's head on.
func (l *Lineage) Review(records iter.Seq2[*record.Record, error], a app.Approval) error {
	relation := l.program.Program.Relation(a.Relation)
	changed := func() bool {
		if l.head < a.Head {
			return false
		}
		_ = l.settle()
		return !l.Facts(relation).Contains(relation, a.Row)
	}
	for r, err := range records {
		if err != nil {
			return err
		}
		if changed() {
			return stale(a)
		}
		if err := l.fold(r); err != nil {
			return err
		}
	}
	if changed() {
		return stale(a)
	}
	return nil
}

func stale(a app.Approval) error {
	return diag.New("approval.stale", "that row of %s is not as it was seen at that head, so nothing was approved: read it again", a.Relation).WithClass(diag.Conflict)
}
