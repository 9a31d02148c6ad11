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
	leases, err := f.leases(len(writes), func(i int) string { return writes[i].Lineage })
	if err != nil {
		return err
	}
	for i := range writes {
		if writes[i].Prev.Head == 0 {
			f.member.Know(writes[i].Lineage) // before the commit, as even one that fails may land
		}
	}
	return f.AppendUnder(ctx, writes, leases)
}

func (f fenced) Delete(ctx context.Context, deletions []journal.Deletion) error {
	leases, err := f.leases(len(deletions), func(i int) string { return deletions[i].Lineage })
	if err != nil {
		return err
	}
	for _, d := range deletions {
		f.member.Know(d.Lineage)
	}
	return f.DeleteUnder(ctx, deletions, leases)
}

// leases returns that of each of n lineages, or a conflict for those that the member does not own.
func (f fenced) leases(n int, name func(i int) string) ([]journal.Lease, error) {
	leases := make([]journal.Lease, n)
	var lost []string
	for i := range n {
		t := f.member.Tenure(name(i))
		if leases[i] = t.Lease; t == f.member.none {
			lost = append(lost, name(i))
		}
	}
	if lost != nil {
		return nil, &journal.ConflictError{Lineages: lost}
	}
	return leases, nil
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
