package seal

import (
	"context"

	"github.com/tarski/tarski/internal/journal"
)

// Needed reports whether a store has been given a key, without which no copy of it opens.
func Needed(ctx context.Context, store journal.Store) (bool, error) {
	check, err := store.Get(ctx, checkKey)
	return check != nil, err
}
