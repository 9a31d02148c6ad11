package queue

import (
	"time"

	"github.com/tarski/tarski/internal/effect"
)

// Item is an open effect as the scheduler sees it.
type Item struct {
	Effect                     string
	Lineage, Tenant, Partition string
	Policy                     *effect.QueuePolicy
	// Priority puts the highest first within a partition. FIFO ignores it.
	Priority int64
	// Order is the order of admission; ties go by Effect.
	Order int64
	// NotBefore is the wall-clock time of a retry; zero for none.
	NotBefore time.Time
	// Since is when it began to wait for what it now waits for.
	Since time.Time
	// Stalled is a reason why it may not start. A stalled item holds no slot, does not count
	// towards max_queued, and blocks only the FIFO items behind it in its partition.
	Stalled string
	// Metered counts its starts against the tenant's quota.
	Metered bool
	// Saturated says that the log has it blocked for lack of room. It is told Room once, and does
	// not start until it is Put without this mark.
	Saturated bool
	// Tried says that it has had an attempt or was given room, so it is never saturated again.
	Tried bool
}

// Action is what a Directive asks for.
type Action uint8

const (
	// Start says that the item now holds a slot and a lease, and has used its tokens.
	Start Action = iota + 1
	// Deny says that it would start but for a denying quota. It is not offered again until it is Put.
	Deny
	// Saturate says that it came to a full queue and should be recorded as blocked.
	Saturate
	// Room says that a place is reserved for a saturated item, which should be unblocked.
	Room
	// Expire says that its lease ran out. The slot stays taken until Release.
	Expire
)

func (a Action) String() string {
	return [...]string{"none", "start", "deny", "saturate", "room", "expire"}[a]
}

// Directive is one decision about one item.
type Directive struct {
	Action          Action
	Effect, Lineage string
	// FreshUntil is set on a Start that a rate applies to. If it is sent any later, ask Depart first.
	FreshUntil time.Time
}
