package cluster

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	"github.com/tarski/tarski/internal/journal"
)

// note is what a member says of itself at each beat. Other releases read it, so fields are only added.
type note struct {
	Host    string `json:"host"`
	PID     int    `json:"pid"`
	Address string `json:"address"`
	// Key is the public half of the key by which it proves itself to the others.
	Key   []byte        `json:"key"`
	Lease time.Duration `json:"lease"`

	Program string `json:"program"`
	// Generation orders programs: it is the first session that ever ran this one. A guest has none.
	Generation int `json:"generation,omitempty"`
	// Session is 0 for a guest, which is Wanting once it has had something to write.
	Session int  `json:"session,omitempty"`
	Wanting bool `json:"wanting,omitempty"`
	Leaving bool `json:"leaving,omitempty"`

	// Turn rises with time. The first member's says whose turn it is at a queue too small to divide.
	Turn   int              `json:"turn"`
	Stakes map[string]stake `json:"stakes,omitempty"`
	// Strays counts by queue the slots that it keeps for expelled members. Recovered is the sum of the
	// epochs of the shards in which it has looked for them.
	Strays    map[string]int `json:"strays,omitempty"`
	Recovered int64          `json:"recovered,omitempty"`
}

func (n *note) executes() bool { return n.Session != 0 && !n.Leaving }

type member struct {
	journal.Member
	note
	shards int
	epochs int64
}

// view is the cluster as of one beat. It never changes.
type view struct {
	self    int64
	members []*member
	shards  [journal.Shards]journal.Shard
	// uncounted is true if some shard may have strays that no note tells of.
	uncounted bool
	// stale is closed when the next beat has ended, well or not.
	stale chan struct{}
}

func viewOf(self int64, r *journal.Roster) (*view, error) {
	v := &view{self: self, shards: r.Shards, stale: make(chan struct{})}
	for _, stored := range r.Members {
		p := &member{Member: stored}
		if err := json.Unmarshal(stored.Note, &p.note); err != nil {
			return nil, journal.Corrupt("the note of node %d cannot be read: %w", stored.ID, err)
		}
		v.members = append(v.members, p)
	}
	for _, s := range v.shards {
		if owner := v.member(s.Owner); owner != nil {
			owner.shards++
			owner.epochs += s.Epoch
		} else {
			v.uncounted = true
		}
	}
	v.uncounted = v.uncounted || slices.ContainsFunc(v.members, func(p *member) bool { return p.Recovered != p.epochs })
	return v, nil
}

func (v *view) member(id int64) *member {
	if i, found := slices.BinarySearchFunc(v.members, id, func(p *member, id int64) int { return cmp.Compare(p.ID, id) }); found {
		return v.members[i]
	}
	return nil
}

func (v *view) those(test func(*member) bool) (some []*member) {
	for _, p := range v.members {
		if test(p) {
			some = append(some, p)
		}
	}
	return some
}

// outdated reports whether a member that executes has a later program than p's.
func (v *view) outdated(p *member) bool {
	return slices.ContainsFunc(v.members, func(other *member) bool {
		return other.executes() && other.Generation > p.Generation
	})
}

// quotas returns how many shards each member should have. An outdated one never gets more than it
// has, so a shard that has come under the later program stays under it.
func (v *view) quotas() map[int64]int {
	owners := v.those(func(p *member) bool { return p.executes() })
	if owners == nil {
		if guests := v.those(func(p *member) bool { return p.Wanting && !p.Leaving }); guests != nil {
			return map[int64]int{guests[0].ID: journal.Shards}
		}
	}
	quotas, left := map[int64]int{}, journal.Shards
	var current []*member
	for _, p := range owners {
		if v.outdated(p) {
			quotas[p.ID] = min(p.shards, journal.Shards/len(owners))
			left -= quotas[p.ID]
		} else {
			current = append(current, p)
		}
	}
	for i, p := range current {
		quotas[p.ID] = (left + len(current) - 1 - i) / len(current)
	}
	return quotas
}

// claims returns the free shards that fall to this member. All deal them out alike, so claims seldom meet.
func (v *view) claims(quotas map[int64]int) []journal.Lease {
	var free []journal.Lease
	for i, s := range v.shards {
		if s.Owner == 0 {
			free = append(free, journal.Lease{Shard: i, Epoch: s.Epoch})
		}
	}
	for _, p := range v.members {
		count := min(max(quotas[p.ID]-p.shards, 0), len(free))
		if p.ID == v.self {
			return free[:count]
		}
		free = free[count:]
	}
	return nil
}

// watch times the others' silence, on this process's own clock.
type watch struct {
	// heard is when the last roster came.
	heard time.Time
	seen  map[int64]sighting
}

type sighting struct {
	count int64
	at    time.Time
}

// silent returns the members whose lease had surely ended when v was asked for. A lease runs from
// before its beat was sent, and so from before anyone saw it. Time for which this member was itself out
// of touch does not count: the store may have been down for all.
func (w *watch) silent(v *view, asked, answered time.Time, lease time.Duration) (silent []*member) {
	if answered.Sub(w.heard) > lease/2 {
		w.seen = nil
	}
	seen := make(map[int64]sighting, len(v.members))
	for _, p := range v.members {
		s, known := w.seen[p.ID]
		if !known || s.count != p.Count {
			s = sighting{p.Count, answered}
		}
		if seen[p.ID] = s; asked.Sub(s.at) >= p.Lease {
			silent = append(silent, p)
		}
	}
	w.heard, w.seen = answered, seen
	return silent
}
