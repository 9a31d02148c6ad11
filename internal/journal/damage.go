package journal

import (
	"context"
	"strings"
)

// Damage is a fault that a check has found.
type Damage struct {
	// Lineage is the one that it concerns, or "" if that is not known. The name may itself be damaged.
	Lineage string
	Err     error
}

// Checker is a Store that finds lineages through an index. What an index has lost looks as if it had
// never been, which only reading all of it can disprove.
type Checker interface {
	// Check compares the index with the logs, and tells found of each lineage that a lookup or a
	// listing would miss. It verifies no log. It works in steps and calls rest after each. Writes go on meanwhile.
	Check(ctx context.Context, rest func(), found func(Damage)) error
	// DeleteDamaged is Delete for a lineage that cannot be looked up, and heeds no Tip.
	DeleteDamaged(ctx context.Context, d Deletion) error
}

// Check returns all that a store's own check finds, if it has one.
func Check(ctx context.Context, s Store) (found []Damage, err error) {
	if c, checks := s.(Checker); checks {
		err = c.Check(ctx, func() {}, func(d Damage) { found = append(found, d) })
	}
	return found, err
}

// Sound fails on the first thing that Check finds.
func Sound(ctx context.Context, s Store) error {
	found, err := Check(ctx, s)
	if len(found) > 0 {
		return found[0].Err
	}
	return err
}

// Legible returns a name that a Store takes, for one that may be damaged.
func Legible(name string) string {
	if CheckEntry(name, nil) == nil {
		return name
	}
	return "?" + strings.ReplaceAll(strings.ToValidUTF8(name[:min(len(name), MaxName-1)], "?"), "\x00", "?")
}
