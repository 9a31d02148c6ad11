// Package effect owns what every effect has in common: how a tool is declared and reached, the
// classes an attempt falls into, and the policies that say when another may start.
// It never imports the journal or its records, so nothing here can leave a trace.
package effect

import (
	"context"
	"time"

	"github.com/tarski/tarski/internal/classify"
	"github.com/tarski/tarski/internal/value"
)

// Tool makes attempts. It is called concurrently.
type Tool interface {
	// Attempt acts at most once and never retries. Every failure is a classified Result.
	Attempt(ctx context.Context, call Call) Result
}

// Gated is a Tool whose attempts need something that an operator supplies, such as a credential.
type Gated interface {
	// Gate is asked before every attempt, so it must be quick and must open no socket.
	Gate(resource, tenant string) Gate
}

// Gate is whether attempts on a resource can start.
type Gate struct {
	// Code and Detail say what is missing. They are empty when attempts can start.
	Code, Detail string
	// Stamp changes when the credential does. It is stored, so it must not reveal the credential.
	Stamp string
}

// Binder turns an intent into a request. It is pure: the same Args give the same Request.
type Binder interface {
	// Freeze fails, with a *diag.Error, if these values cannot be sent as they are.
	Freeze(args Args) (Request, error)
}

// Args is what a request is made from.
type Args struct {
	Lineage string
	Effect  string
	Tenant  string
	// Row holds the intent's values, in the order of the columns that the Binder was made for.
	Row value.Row
	// Raw, unless nil, is true for each text that is JSON, and stands in a JSON body as it is.
	Raw []bool
	// Time is that of the admission, in Unix ms.
	Time int64
}

// Request is what admission freezes. It is stored, so its field numbers never change.
type Request struct {
	Tool     string `cbor:"1,keyasint,omitempty"`
	Resource string `cbor:"2,keyasint,omitempty"`
	// Input is a JSON object that the tool reads and operators are shown. It holds no credential.
	Input  []byte `cbor:"3,keyasint,omitempty"`
	Safety Safety `cbor:"4,keyasint,omitzero"`
	// Due is set for a timer, which needs no attempt and succeeds at this Unix ms.
	Due int64 `cbor:"5,keyasint,omitempty"`
	// Local is true if an attempt sends nothing out, and so does not count against a tenant's quota.
	Local bool `cbor:"6,keyasint,omitempty"`
	// Columns is a JSON object of what a call's queue goes by, if Input is not the call's own.
	Columns []byte `cbor:"7,keyasint,omitempty"`
	// Masked is true if a query is to read as a caller from whom classified values are kept.
	Masked bool `cbor:"8,keyasint,omitempty"`
}

// Safety is what a second attempt could do. The zero value is a write that must not be repeated.
type Safety struct {
	// Read is true if an attempt changes nothing.
	Read bool `cbor:"1,keyasint,omitempty"`
	// Repeatable is true if repeating an attempt of unknown outcome does no harm.
	Repeatable bool `cbor:"2,keyasint,omitempty"`
	// Window, unless zero, ends Repeatable this long after the first send: the provider forgets the key.
	Window time.Duration `cbor:"3,keyasint,omitempty"`
}

// Call is one attempt at a request.
type Call struct {
	// Effect is the same for every attempt.
	Effect  string
	Attempt int
	Lineage string
	Tenant  string
	Request Request
	// Handle is set if an earlier attempt was Accepted, and makes this one a poll.
	Handle string
	// SendBy, unless zero, is when repeating stops being safe. From then on no byte may be sent.
	SendBy time.Time
	// Lost, unless zero, is the Unix ms from which it may have been made in time that a restore lost.
	Lost int64
	// Actor is the principal of a call from outside, else empty.
	Actor string
	// Mapped is true of an intent, whose receipt mappers read.
	Mapped bool
	// Class is that of the lineage, and so of anything that the request may hold.
	Class classify.Class
	// Seam is set by the registry, for middleware to read.
	Seam Mode
}
