package history

import (
	"context"
	"time"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/journal"
)

// salvager is the actor in the tombstone of a lineage that a backup left out. Stores in the field hold it.
const salvager = "a backup that found it damaged"

// Salvageable is a copy of a store, from which lineages can be removed whatever state they are in.
type Salvageable interface {
	journal.Whole
	Excise(ctx context.Context, deletions []journal.Deletion) error
}

// Salvage puts a tombstone in the place of each damaged lineage, so that none is read in part or begun
// again, and returns what was wrong with them. It fails if one of them is needed.
func Salvage(ctx context.Context, store Salvageable, needed func(name string) bool) (lost []Problem, err error) {
	// The rest of a lineage's damage may show only once the index is sound, or another lineage has gone.
	gone := map[string]bool{}
	for damage := []journal.Damage(nil); ; {
		var deletions []journal.Deletion
		for _, d := range damage {
			if needed(d.Lineage) {
				return nil, d.Err
			}
			if d.Lineage != "" && !gone[d.Lineage] {
				gone[d.Lineage], lost = true, append(lost, ProblemOf(journal.Legible(d.Lineage), d.Err))
				deletions = append(deletions, journal.Deletion{
					Tombstone: journal.Tombstone{Lineage: d.Lineage, Time: time.Now().UnixMilli(), Actor: salvager},
					Prefixes:  []string{snapshotPrefix + d.Lineage + "/"},
				})
			}
		}
		if damage != nil && deletions == nil {
			return nil, damage[0].Err
		}
		if err := store.Excise(ctx, deletions); err != nil {
			return nil, err
		}
		if damage, err = findDamage(ctx, store); err != nil || damage == nil {
			return lost, err
		}
	}
}

// findDamage returns that of the index or, if there is none, that of the logs.
func findDamage(ctx context.Context, store journal.Store) ([]journal.Damage, error) {
	damage, err := journal.Check(ctx, store)
	if damage != nil || err != nil {
		return damage, err
	}
	for s, err := range journal.AllLineages(ctx, store, journal.Query{}) {
		if err != nil {
			return nil, err
		}
		if err := verifyLog(ctx, store, s); diag.Code(err) == "store.corrupt" {
			damage = append(damage, journal.Damage{Lineage: s.Name, Err: err})
		} else if err != nil {
			return nil, err
		}
	}
	return damage, nil
}
