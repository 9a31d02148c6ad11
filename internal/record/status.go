package record

import (
	"strconv"
	"time"
)

// State is where an effect is in its lifecycle.
type State uint8

// The states.
const (
	Queued State = iota
	InFlight
	Blocked
	Parked
	Succeeded
	Failed
)

// StateNames spells each State, in order.
var StateNames = [...]string{"queued", "in_flight", "blocked", "reconcile_required", "succeeded", "failed"}

func (s State) String() string { return StateNames[s] }

// Terminal reports whether the effect is settled.
func (s State) Terminal() bool { return s >= Succeeded }

// Status is all that changes about an effect. Times are Unix ms.
type Status struct {
	State State `cbor:"1,keyasint,omitempty"`
	// Conflict is true once rules or evidence have disagreed with what was admitted or resolved.
	Conflict bool `cbor:"2,keyasint,omitempty"`
	// Granted lets the next attempt start although an earlier one may have written.
	Granted bool `cbor:"3,keyasint,omitempty"`
	// Placed is true once a saturated queue has given the effect room.
	Placed bool `cbor:"4,keyasint,omitempty"`
	// Pending is true of an attempt in flight whose answer will be delivered by another lineage.
	Pending bool `cbor:"17,keyasint,omitempty"`
	// Gated marks a block that ends when the tool's gate is open and its stamp is not Stamp.
	Gated bool   `cbor:"5,keyasint,omitempty"`
	Stamp string `cbor:"6,keyasint,omitempty"`

	Code   string `cbor:"7,keyasint,omitempty"`
	Detail string `cbor:"8,keyasint,omitempty"`

	// Attempts counts those that started, and Session is the one that started the last.
	Attempts int `cbor:"9,keyasint,omitempty"`
	Session  int `cbor:"10,keyasint,omitempty"`
	// Unsettled counts attempts that may have written without our knowing.
	Unsettled int `cbor:"11,keyasint,omitempty"`
	// Awaited lists attempts that were given up on while they ran. Their answers still count.
	Awaited []int `cbor:"12,keyasint,omitempty"`
	// Resolved is the last attempt that a resolution declared failed, with all before it.
	Resolved int `cbor:"16,keyasint,omitempty"`

	// FirstTried starts a policy's elapsed time, and FirstSent an idempotency window.
	FirstTried int64 `cbor:"13,keyasint,omitempty"`
	FirstSent  int64 `cbor:"14,keyasint,omitempty"`
	NotBefore  int64 `cbor:"15,keyasint,omitempty"`

	// Handle names work that the provider has taken. It is polled until Deadline, which is Within from then.
	Handle   string        `cbor:"21,keyasint,omitempty"`
	Within   time.Duration `cbor:"22,keyasint,omitempty"`
	Deadline int64         `cbor:"23,keyasint,omitempty"`

	// Lost, unless zero, is the earliest that the effect may have been done in time that a restore lost.
	Lost int64 `cbor:"30,keyasint,omitempty"`
	// Cleared is what Lost was, once an operator has found that it was not done then.
	Cleared int64 `cbor:"31,keyasint,omitempty"`
}

// AttemptID names an effect's nth attempt.
func AttemptID(effect string, n int) string { return effect + "." + strconv.Itoa(n) }
