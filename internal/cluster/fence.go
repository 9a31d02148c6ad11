package cluster

import (
	"context"

	"github.com/tarski/tarski/internal/journal"
)

// Fenced returns the store as an owner writes to it. A write to a shard that it has lost is a conflict.
func (m *Member) Fenced() journal.Store { return fenced{m.Store, m} }

type fenced struct {
	journal.Shared
	member *Member
}

// Append takes each write to be of its shard's present tenure. That is so because a write is made
// between Enter and Leave, and a shard has no next tenure here until all have left the last.
func (f fenced) Append(ctx context.Context, writes []journal.Write) error {
	leases := make([]journal.Lease, len(writes))
	var lost []string
	for i := range writes {
		t := f.member.Tenure(writes[i].Lineage)
		if leases[i] = t.Lease; t == f.member.none {
			lost = append(lost, writes[i].Lineage)
		}
	}
	if lost != nil {
		return &journal.ConflictError{Lineages: lost}
	}
	return f.AppendUnder(ctx, writes, leases)
}

func (f fenced) Put(ctx context.Context, key string, value []byte) error {
	t, bound := ctx.Value(tenureKey{}).(*Tenure)
	if !bound {
		return f.Shared.Put(ctx, key, value)
	}
	if err := t.Check(); err != nil {
		return err
	}
	return f.PutUnder(ctx, t.Lease, key, value)
}
