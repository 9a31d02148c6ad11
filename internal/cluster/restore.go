package cluster

import (
	"context"
	"encoding/json"

	"github.com/tarski/tarski/internal/journal"
)

// Roll counts a store's members without joining them, and returns those whose lease has run out.
func Roll(ctx context.Context, store journal.Shared) (alive int, dead []journal.Member, err error) {
	roster, err := store.Beat(ctx, 0, 0, nil)
	for _, m := range roster.Members {
		n := note{Lease: DefaultLease}
		if _ = json.Unmarshal(m.Note, &n); m.Age > n.Lease { // a damaged note must not keep a store from being restored
			dead = append(dead, m)
		}
	}
	return len(roster.Members) - len(dead), dead, err
}
