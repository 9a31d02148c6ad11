package journal

import (
	"context"
	"hash/crc32"
	"net/netip"
	"strings"
	"time"

	"github.com/tarski/tarski/internal/diag"
)

// Shards is how many parts the lineages of a Shared store fall into. A shard is what a node owns.
const Shards = 256

// ShardOf returns the shard of a lineage, which depends on its name up to the first colon. It is
// stored, so it never changes.
func ShardOf(name string) int {
	tenant, _, _ := strings.Cut(name, ":")
	return int(crc32.ChecksumIEEE([]byte(tenant)) % Shards)
}

// Shared is a Store that several nodes have open. It keeps who they are and which shards each
// owns, and refuses the writes of a past owner. It decides nothing, and no rule here reads a clock.
//
// No call holds a lock while it waits for its caller, who may be frozen. Join, Beat, Expel, Claim
// and Release are durable, and may have landed although they fail.
type Shared interface {
	Store

	// AppendUnder is Append, where leases[i] is for the shard of writes[i]. A write whose shard is at
	// another epoch is a conflict. It lands, if at all, before any change of those epochs returns.
	AppendUnder(ctx context.Context, writes []Write, leases []Lease) error

	// DeleteUnder is Delete, fenced likewise.
	DeleteUnder(ctx context.Context, deletions []Deletion, leases []Lease) error

	// PutUnder is Put, fenced likewise. At another epoch it returns Fenced.
	PutUnder(ctx context.Context, lease Lease, key string, value []byte) error

	// Swap is Put if the key's value is old, or for a nil old if it has none. It reports whether that was so.
	Swap(ctx context.Context, key string, old, value []byte) (bool, error)

	// LineagesIn is Lineages, among those in the given shards. A damaged summary does not keep the work of
	// the others from being found: it comes as active and due, so that its owner asks for it and is told.
	LineagesIn(ctx context.Context, q Query, shards []int) ([]Summary, error)

	// Names returns in order up to limit of the names after the one given that Lineage would not take for unused.
	Names(ctx context.Context, after string, limit int) ([]string, error)

	// Join adds a member with a count of 0. Its ID is positive, and above every earlier one.
	Join(ctx context.Context, note []byte) (id int64, err error)

	// Beat sets a member's count and note, if it is still a member and its count is lower, and then
	// returns the roster. Of any two calls, at least one sees what the other set.
	Beat(ctx context.Context, id, count int64, note []byte) (Roster, error)

	// Expel removes a member, unless its count is above the given one. Each shard that it owned is
	// left with no owner, no note and the next epoch.
	Expel(ctx context.Context, id, count int64) error

	// Claim gives a member those of the shards that have no owner and are at the given epoch. Each is
	// left with no note and the next epoch. One who is not a member gets none.
	Claim(ctx context.Context, id int64, shards []Lease) error

	// Release leaves each shard that is at the given epoch with no owner, its note and the next epoch.
	// notes[i] is for leases[i].
	Release(ctx context.Context, leases []Lease, notes [][]byte) error

	// LocalIP returns this machine's address on its way to the store, or a loopback one.
	LocalIP() netip.Addr
}

// Lease is one owner's time with a shard.
type Lease struct {
	Shard int
	Epoch int64
}

// Roster is the members, in order of ID, and all the shards, by number, as of one moment.
type Roster struct {
	Members []Member
	Shards  [Shards]Shard
}

// Member is a node that has joined and not been expelled.
type Member struct {
	ID, Count int64
	// Note is opaque here.
	Note []byte
	// Age is the time since it joined or last beat, by the store's clock. It is only for showing.
	Age time.Duration
}

// Shard is zero until it is first claimed.
type Shard struct {
	// Owner is a member's ID, or 0.
	Owner, Epoch int64
	// Note is what the last owner left for the next, and is opaque here.
	Note []byte
}

// Fenced returns the error for a Put under a lease that has ended.
func Fenced(lease Lease) *diag.Error {
	return Unavailable("shard %d is no longer this node's, and nothing was written", lease.Shard)
}
