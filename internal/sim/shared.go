package sim

import (
	"bytes"
	"context"
	"maps"
	"net/netip"
	"slices"
	"time"

	"github.com/tarski/tarski/internal/journal"
)

// roster is the disk's members and shards.
type roster struct {
	members []member
	shards  [journal.Shards]journal.Shard
	// joined has the process of every ID so far, from 1.
	joined []*process
}

type member struct {
	journal.Member
	beat time.Time
}

func (r *roster) find(id int64) int {
	return slices.IndexFunc(r.members, func(m member) bool { return m.ID == id })
}

// owner returns the process that has a lineage's shard, or nil.
func (r *roster) owner(lineage string) *process {
	if id := r.shards[journal.ShardOf(lineage)].Owner; id != 0 {
		return r.joined[id-1]
	}
	return nil
}

func (r *roster) current(l journal.Lease) bool { return r.shards[l.Shard].Epoch == l.Epoch }

func (r *roster) give(shard int, owner int64, note []byte) {
	r.shards[shard] = journal.Shard{Owner: owner, Epoch: r.shards[shard].Epoch + 1, Note: note}
}

// sharedStoreOf is storeOf for a cluster: a journal.Shared.
type sharedStoreOf struct{ storeOf }

// under makes a change to some lineages, unless the lease of any has ended.
func (s sharedStoreOf) under(leases []journal.Lease, name func(i int) string, write func() error) error {
	return s.change(func() error {
		var stale []string
		for i, lease := range leases {
			if !s.p.disk.roster.current(lease) {
				stale = append(stale, name(i))
			}
		}
		if stale != nil {
			return &journal.ConflictError{Lineages: stale}
		}
		return write()
	})
}

func (s sharedStoreOf) AppendUnder(_ context.Context, writes []journal.Write, leases []journal.Lease) error {
	s.p.linger()
	return s.under(leases, func(i int) string { return writes[i].Lineage }, func() error { return s.p.disk.commit(s.p, writes) })
}

func (s sharedStoreOf) DeleteUnder(ctx context.Context, deletions []journal.Deletion, leases []journal.Lease) error {
	return s.under(leases, func(i int) string { return deletions[i].Lineage }, func() error { return s.p.disk.delete(ctx, s.p, deletions) })
}

func (s sharedStoreOf) PutUnder(ctx context.Context, lease journal.Lease, key string, value []byte) error {
	return s.change(func() error {
		if !s.p.disk.roster.current(lease) {
			return journal.Fenced(lease)
		}
		return s.Store.Put(ctx, key, value)
	})
}

func (s sharedStoreOf) Swap(ctx context.Context, key string, old, value []byte) (swapped bool, err error) {
	err = s.change(func() error {
		stored, err := s.Store.Get(ctx, key)
		if swapped = err == nil && (stored == nil) == (old == nil) && bytes.Equal(stored, old); swapped {
			return s.Store.Put(ctx, key, value)
		}
		return err
	})
	return swapped && err == nil, err
}

func (s sharedStoreOf) LineagesIn(ctx context.Context, q journal.Query, shards []int) ([]journal.Summary, error) {
	unlimited := q
	unlimited.Limit = 0
	found, err := s.Lineages(ctx, unlimited)
	return q.Page(those(found, func(l journal.Summary) bool { return slices.Contains(shards, journal.ShardOf(l.Name)) })), err
}

func (s sharedStoreOf) Names(_ context.Context, after string, limit int) ([]string, error) {
	if err := s.reach(); err != nil {
		return nil, err
	}
	names := those(slices.Sorted(maps.Keys(s.p.disk.logs)), func(name string) bool { return name > after })
	return names[:min(limit, len(names))], nil
}

// amend changes the roster. Beats are many, so most are spared the faults of a commit, or no lease would last.
func (s sharedStoreOf) amend(edit func(*roster)) error {
	write := func() error {
		edit(&s.p.disk.roster)
		return nil
	}
	if s.p.chance(0.2) {
		return s.change(write)
	}
	s.p.sleep(s.p.upTo(2 * time.Millisecond))
	if err := s.reach(); err != nil {
		return err
	}
	return write()
}

func (s sharedStoreOf) Join(_ context.Context, note []byte) (id int64, err error) {
	err = s.amend(func(r *roster) {
		r.joined = append(r.joined, s.p)
		id = int64(len(r.joined))
		r.members = append(r.members, member{journal.Member{ID: id, Note: note}, time.Now()})
		s.p.note("%s joins as member %d", s.p.name, id)
	})
	return id, err
}

func (s sharedStoreOf) Beat(_ context.Context, id, count int64, note []byte) (seen journal.Roster, err error) {
	err = s.amend(func(r *roster) {
		if i := r.find(id); i >= 0 && r.members[i].Count < count {
			r.members[i] = member{journal.Member{ID: id, Count: count, Note: note}, time.Now()}
		}
		for _, m := range r.members {
			m.Age = time.Since(m.beat)
			seen.Members = append(seen.Members, m.Member)
		}
		seen.Shards = r.shards
	})
	return seen, err
}

func (s sharedStoreOf) Expel(_ context.Context, id, count int64) error {
	return s.amend(func(r *roster) {
		i := r.find(id)
		if i < 0 || r.members[i].Count > count {
			return
		}
		r.members = slices.Delete(r.members, i, i+1)
		s.p.note("%s expels member %d", s.p.name, id)
		owned := false
		for shard, was := range r.shards {
			if was.Owner == id {
				r.give(shard, 0, nil)
				owned = true
			}
		}
		if victim := r.joined[id-1]; owned && victim != s.p && !victim.dead() {
			s.p.inject(LostLease)
		}
	})
}

func (s sharedStoreOf) Claim(_ context.Context, id int64, shards []journal.Lease) error {
	return s.amend(func(r *roster) {
		s.p.note("%s claims %d shards", s.p.name, len(shards))
		for _, lease := range shards {
			if r.find(id) >= 0 && r.current(lease) && r.shards[lease.Shard].Owner == 0 {
				r.give(lease.Shard, id, nil)
			}
		}
	})
}

func (s sharedStoreOf) Release(_ context.Context, leases []journal.Lease, notes [][]byte) error {
	return s.amend(func(r *roster) {
		s.p.note("%s releases %d shards", s.p.name, len(leases))
		for i, lease := range leases {
			if r.current(lease) {
				r.give(lease.Shard, 0, notes[i])
			}
		}
	})
}

func (s sharedStoreOf) LocalIP() netip.Addr { return loopback }
