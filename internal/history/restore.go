package history

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"time"

	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/lineage"
)

// RestoreKey holds a store's latest lineage.Restore.
const RestoreKey = "restore"

// LastRestore returns a store's latest restore, or nil if it has had none.
func LastRestore(ctx context.Context, store journal.Store) (*lineage.Restore, error) {
	stored, err := store.Get(ctx, RestoreKey)
	if stored == nil || err != nil {
		return nil, err
	}
	r := new(lineage.Restore)
	if err := json.Unmarshal(stored, r); err != nil || r.ID == "" {
		return nil, journal.Corrupt("the setting %q cannot be read", RestoreKey)
	}
	return r, nil
}

// MarkRestored makes a copy of a store a restored one, which takes all that it may have missed for
// possibly sent. The copy was made between from and through.
func MarkRestored(ctx context.Context, store journal.Store, from, through time.Time) error {
	r := lineage.Restore{ID: rand.Text(), From: from.UnixMilli(), Through: through.UnixMilli()}
	earlier, err := LastRestore(ctx, store)
	if err != nil {
		return err
	}
	if earlier.Pending() { // the time that it lost is still lost
		r.From, r.Through = min(r.From, earlier.From), max(r.Through, earlier.Through)
	}
	stored, _ := json.Marshal(r) // it has only text and numbers
	return store.Put(ctx, RestoreKey, stored)
}
