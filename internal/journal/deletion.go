package journal

import (
	"context"
	"errors"
	"math"
	"time"

	"github.com/tarski/tarski/internal/diag"
)

// CodeDeleted is the code of a *DeletedError.
const CodeDeleted = "lineage.deleted"

// Tombstone is all that is left of a deleted lineage. It keeps the name from being used again.
type Tombstone struct {
	Lineage string
	// Time is Unix ms.
	Time  int64
	Actor string
}

// Deletion puts a tombstone in the place of a lineage that ends at Tip, or for a zero Tip of none.
type Deletion struct {
	Tombstone
	Tip Tip
	// Prefixes are those of the keys that go with it.
	Prefixes []string
}

// CheckDeletions refuses a batch that no Store may take.
func CheckDeletions(deletions []Deletion) error {
	seen := make(map[string]struct{}, len(deletions))
	for i, d := range deletions {
		for _, name := range append([]string{d.Lineage, d.Actor}, d.Prefixes...) {
			if err := CheckEntry(name, nil); err != nil {
				return err
			}
		}
		if seen[d.Lineage] = struct{}{}; len(seen) <= i || d.Tip.Head > math.MaxInt64 {
			return invalid("lineage %q is deleted twice in one transaction, or at no possible head", d.Lineage)
		}
	}
	return nil
}

// DeletedError says that a name is that of a deleted lineage.
type DeletedError struct{ Tombstone }

func (e *DeletedError) Error() string { return e.Unwrap().Error() }

// Unwrap returns the error as users see it.
func (e *DeletedError) Unwrap() error {
	return diag.New(CodeDeleted, "the lineage %q was deleted at %s by %s", e.Lineage, time.UnixMilli(e.Time).UTC().Format(time.RFC3339), e.Actor).
		WithClass(diag.Conflict).WithHint("a deleted name is never used again: choose another")
}

// IsDeleted reports whether err says that a lineage has been deleted, here or on another node.
func IsDeleted(err error) bool { return err != nil && diag.Code(err) == CodeDeleted }

// Overtaken returns the error for a read or write of a lineage that has failed with cause. If the
// lineage has been deleted meanwhile, that is the reason, and nothing is damaged.
func Overtaken(ctx context.Context, store Store, name string, cause error) error {
	if _, err := store.Lineage(ctx, name); errors.As(err, new(*DeletedError)) {
		return err
	}
	return cause
}

// AtRest reports whether a lineage that dispatches has nothing open, troubled or waiting on time.
func (s Status) AtRest() bool { return s.Flags() == 0 && s.Wake == 0 }

// RestQuery asks for lineages that have been at rest for long.
type RestQuery struct {
	// Cursor is empty, or that of an earlier page. One from another kind of store counts as empty.
	Cursor string
	// Before is what Status.Time must be less than. A time after Now is a clock's mistake, and is not waited for.
	Before, Now int64
	// Limit bounds the page, and must be positive.
	Limit int
}

// RestPage is an answer to a RestQuery.
type RestPage struct {
	Lineages []Summary
	// Cursor goes on from here, with the same Before or a later one. It may be stored.
	Cursor string
	// More is true if it may find more at once. If not, Next is a Before up to which it will find
	// none of those that are stored now, or 0 if there are none.
	More bool
	Next int64
}
