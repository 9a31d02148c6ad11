// Package record owns what a log holds, and its encoding. It decides nothing.
//
// Every type here is stored. Fields may be added; their numbers and meanings never change.
package record

import (
	"github.com/tarski/tarski/internal/classify"
	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/value"
)

// The kinds that the runtime writes. A receipt has the kind that its binding names.
const (
	KindActivated = "runtime.activated"
	KindBackfill  = "runtime.backfill"
	KindTick      = "runtime.tick"
	KindRunaway   = "runtime.runaway"
	KindWaived    = "runtime.waived"
	KindLapsed    = "runtime.waiver_lapsed"
	KindControl   = "runtime.queue_control"

	KindAdmitted  = "effect.admitted"
	KindStarted   = "effect.started"
	KindPending   = "effect.pending"
	KindEnded     = "effect.ended"
	KindStopped   = "effect.stopped"
	KindBlocked   = "effect.blocked"
	KindUnblocked = "effect.unblocked"
	KindCancelled = "effect.cancelled"
	KindResolved  = "effect.resolved"
	KindRetried   = "effect.retried"
	KindConflict  = "effect.conflict"
)

// Record is one head of a lineage.
type Record struct {
	Head uint64 `cbor:"-"`
	// Time is Unix ms.
	Time   int64  `cbor:"1,keyasint"`
	Kind   string `cbor:"2,keyasint"`
	ID     string `cbor:"3,keyasint,omitempty"`
	Source string `cbor:"4,keyasint,omitempty"`
	Actor  string `cbor:"5,keyasint,omitempty"`
	// Payload is the JSON that mappers read. Only observations, receipts among them, have one.
	Payload []byte `cbor:"6,keyasint,omitempty"`
	// Unmapped is the code of the error for which the payload was stored without rows.
	Unmapped string `cbor:"7,keyasint,omitempty"`
	// Reason is an operator's own words.
	Reason string `cbor:"8,keyasint,omitempty"`

	Admission  *Admission  `cbor:"9,keyasint,omitempty"`
	Transition *Transition `cbor:"10,keyasint,omitempty"`
	Note       *Note       `cbor:"11,keyasint,omitempty"`

	// Origin is set on the first record of a fork or import: the lineage that it was written in.
	Origin string `cbor:"12,keyasint,omitempty"`

	// Large makes this a stand-in, which only a frame holds: it locates the chunks of the real record.
	Large []byte `cbor:"13,keyasint,omitempty"`

	Run *Run `cbor:"15,keyasint,omitempty"`

	// Mark is what a repeat is known by, if the observation came from its kind's owner.
	Mark string `cbor:"14,keyasint,omitempty"`
	// Form is true if Payload is the fields of a form, so that mappers read numbers and bools from its text.
	Form bool `cbor:"19,keyasint,omitempty"`

	// Class is the strictest of any value that the lineage had held by then. Fields are the classified
	// places in Payload, or among the columns of an admission.
	Class  classify.Class  `cbor:"20,keyasint,omitempty"`
	Fields classify.Fields `cbor:"21,keyasint,omitempty"`
	// Sealed makes this a stand-in, which only a frame holds: it is the real record, encrypted.
	Sealed []byte `cbor:"22,keyasint,omitempty"`
}

// Note is the subject of a runtime.* record, or what another record has to add.
type Note struct {
	// Program is the digest of the app that was activated.
	Program string `cbor:"1,keyasint,omitempty" json:"program,omitempty"`
	// Hold is the id of the hold that a waiver is for.
	Hold   string `cbor:"2,keyasint,omitempty" json:"hold,omitempty"`
	Detail string `cbor:"3,keyasint,omitempty" json:"detail,omitempty"`
	// Effects are identities that are derived and not admitted.
	Effects []string `cbor:"4,keyasint,omitempty" json:"effects,omitempty"`
	// Matches has a digest of each match of the invariant that a waiver covers, end to end.
	Matches []byte `cbor:"10,keyasint,omitempty" json:"-"`
	// Restore is the id of a restore, and Lost the Unix ms at which the time that it lost began.
	Restore string `cbor:"30,keyasint,omitempty" json:"restore,omitempty"`
	Lost    int64  `cbor:"31,keyasint,omitempty" json:"lost,omitempty"`
}

// Admission makes an effect, and freezes all that it will run under.
type Admission struct {
	Effect string    `cbor:"1,keyasint"`
	Terms  Shared    `cbor:"2,keyasint"`
	Row    value.Row `cbor:"3,keyasint,omitempty"`
	// Request is nil if the row's values could not be made into one.
	Request *effect.Request `cbor:"4,keyasint,omitempty"`
	// CausedBy is the head that derived the intent.
	CausedBy uint64 `cbor:"5,keyasint"`
	// Depth counts the admissions before this one in its chain of causes.
	Depth int `cbor:"6,keyasint,omitempty"`
	// Order is Unix ns, and grows within a lineage. Queues start items in this order.
	Order int64 `cbor:"7,keyasint"`
	// Status is the effect's first.
	Status Status `cbor:"8,keyasint,omitzero"`
	// Rivals are the other rows that were derived for the identity at the same moment.
	Rivals []value.Row `cbor:"9,keyasint,omitempty"`
	// Generation counts the identity's earlier admissions.
	Generation int `cbor:"10,keyasint,omitempty"`
	// Input is a digest of what a caller or a workflow asked for.
	Input []byte `cbor:"11,keyasint,omitempty"`
}

// Transition moves an effect along its lifecycle. It carries the whole status that results, so a
// later release reads what was decided and never decides it again.
type Transition struct {
	Effect string `cbor:"1,keyasint"`
	Status Status `cbor:"2,keyasint,omitzero"`
	// Attempt is the one that the record starts, ends or settles, if any.
	Attempt int `cbor:"3,keyasint,omitempty"`
	// Outcome is set if the record ends that attempt.
	Outcome effect.Outcome `cbor:"4,keyasint,omitempty"`
	// Receipt stands in for the answer that was never captured, if a resolution supplies one.
	Receipt []byte `cbor:"5,keyasint,omitempty"`
}

// Effect returns the id of the effect that the record is about, or "".
func (r *Record) Effect() string {
	switch {
	case r.Admission != nil:
		return r.Admission.Effect
	case r.Transition != nil:
		return r.Transition.Effect
	}
	return ""
}

// IsReceipt reports whether the payload is an attempt's captured answer.
func (r *Record) IsReceipt() bool {
	return r.Payload != nil && r.Transition != nil && r.Transition.Outcome != ""
}
