package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/tarski/tarski/internal/journal"
)

// reconcile makes the tenures agree with the store, which alone says who owns what.
func (m *Member) reconcile(v *view) {
	for _, t := range m.held() {
		if s := v.shards[t.Shard]; m.id == 0 || s.Owner != m.id || s.Epoch != t.Epoch {
			t.lost = true
			t.close(true)
		}
	}
	m.drop(func(t *Tenure) bool { return t.lost })
	var gained []*Tenure
	for i, s := range v.shards {
		t := m.tenures[i].Load()
		if t != nil && t.lost && unused(t) {
			t = nil
		}
		if t == nil && m.id != 0 && s.Owner == m.id {
			t = &Tenure{Lease: journal.Lease{Shard: i, Epoch: s.Epoch}, Legacy: m.bequeathed[i], member: m, over: make(chan struct{})}
			delete(m.bequeathed, i)
		}
		if m.tenures[i].Store(t); t != nil && !t.adopted && !t.Ended() && m.self.executes() {
			t.adopted, gained = true, append(gained, t)
		}
	}
	if gained != nil {
		m.running.Go(func() { m.adopt(gained) })
	}
}

func unused(t *Tenure) bool {
	users, _ := t.counts()
	return users == 0
}

func (m *Member) adopt(tenures []*Tenure) {
	for tries := 0; ; tries++ {
		err := m.Host.Adopt(tenures)
		if err == nil {
			break
		}
		tenures = slices.DeleteFunc(slices.Clone(tenures), (*Tenure).Ended)
		if m.leaving.Load() || len(tenures) == 0 {
			return
		}
		if tries%(10*usualBeats) == 0 {
			m.Logger.Error("the work in some shards cannot be recovered, and waits", "shards", len(tenures), "error", err)
		}
		time.Sleep(m.Lease / usualBeats)
	}
	for _, t := range tenures {
		t.recovered.Store(true)
		t.shift(holding, dispatching)
	}
	m.Host.Reconsider()
	m.hurry()
}

// drop has the host forget the ended tenures that pass a test.
func (m *Member) drop(test func(*Tenure) bool) {
	tenures := slices.DeleteFunc(m.held(), func(t *Tenure) bool { return t.dropped || !t.Ended() || !test(t) })
	if len(tenures) == 0 {
		return
	}
	for i, legacy := range m.Host.Drop(tenures) {
		t := tenures[i]
		// A shard that was never put to work passes on what it came with, even the lack of a legacy.
		if t.dropped = true; t.adopted {
			t.bequest, _ = json.Marshal(legacy) // it has only text, numbers and a time
		} else if t.Legacy != nil {
			t.bequest, _ = json.Marshal(Legacy{Pacing: t.Legacy.Pacing})
		}
	}
}

// balance sheds or claims shards, and reports whether any are on the move.
func (m *Member) balance(ctx context.Context, v *view) (moving bool, err error) {
	quotas := v.quotas()
	m.shed(quotas[m.id])
	if err := m.release(ctx); err != nil {
		return false, err
	}
	claims := v.claims(quotas)
	if len(claims) == 0 {
		return slices.ContainsFunc(m.held(), (*Tenure).Ended), nil
	}
	for _, c := range claims {
		m.bequeathed[c.Shard] = legacyOf(v.shards[c.Shard])
	}
	return true, m.Store.Claim(ctx, m.id, claims)
}

func legacyOf(s journal.Shard) *Legacy {
	var legacy Legacy
	if s.Epoch > 0 && json.Unmarshal(s.Note, &legacy) != nil {
		return nil
	}
	return &legacy
}

// restLeases is how long a shard is left alone after its attempts have outlasted a drain.
const restLeases = 12

// shed ends the tenures above a quota, the least busy first, and none under an attempt. To even
// out the load, a shard is kept from starting attempts for one lease at most.
func (m *Member) shed(quota int) {
	type candidate struct {
		*Tenure
		cost int
	}
	var kept []candidate
	for _, t := range m.held() {
		if _, attempts := t.counts(); t.phase.Load() == draining {
			kept = append(kept, candidate{t, min(attempts, 1)})
		} else if !t.Ended() {
			kept = append(kept, candidate{t, 2 * attempts})
		}
	}
	slices.SortStableFunc(kept, func(a, b candidate) int { return cmp.Compare(a.cost, b.cost) })
	excess, changed, now := len(kept)-quota, false, time.Now()
	for _, t := range kept {
		since, was := now.Sub(t.changed), t.phase.Load()
		patient := quota == 0 || t.cost == 0 || was == draining && since < m.Lease || was != draining && since > restLeases*m.Lease
		if excess > 0 && patient {
			if excess--; t.shift(dispatching, draining) {
				t.changed, changed = now, true
			}
			t.close(false)
		} else if t.shift(draining, dispatching) {
			t.changed, changed = now, true
		}
	}
	if changed {
		m.Host.Reconsider()
	}
}

// release gives up the shards whose tenures have ended and whose last writes are over. Until the
// store shows that it has landed, each beat does so again.
func (m *Member) release(ctx context.Context) error {
	m.drop(unused)
	var leases []journal.Lease
	var notes [][]byte
	for _, t := range m.held() {
		if t.dropped && !t.lost {
			leases, notes = append(leases, t.Lease), append(notes, t.bequest)
		}
	}
	if leases == nil {
		return nil
	}
	return m.Store.Release(ctx, leases, notes)
}
