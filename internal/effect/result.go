package effect

import (
	"time"

	"github.com/tarski/tarski/internal/classify"
)

// Outcome is the class of an attempt. No policy overrides it.
type Outcome string

// The four classes.
const (
	// Done means the provider did what was asked.
	Done Outcome = "done"
	// Refused means the provider, or the runtime, declined for good.
	Refused Outcome = "refused"
	// NotTaken means the request certainly had no effect and may go through later.
	NotTaken Outcome = "not_taken"
	// Unknown means the request may or may not have had its effect.
	Unknown Outcome = "unknown"
)

// Accepted is work that goes on at the provider.
type Accepted struct {
	// Handle is the provider's name for it. It is stored.
	Handle string
	// Within is how long to go on asking before the effect parks.
	Within time.Duration
}

// Unsent is a failure that came before the request itself could be sent.
func (r Result) Unsent() Result {
	if r.Outcome != Refused {
		r.Outcome, r.Deferred = NotTaken, false
	}
	return r
}

// Result is how an attempt ended. No field holds a credential.
type Result struct {
	Outcome Outcome
	// Code and Detail say what went wrong. Done with a Code is a success that cannot be used.
	Code, Detail string
	// Receipt is a JSON object of what was captured, or nil if nothing was. The runtime adds
	// the members that every receipt has.
	Receipt []byte
	// Deferred marks an Unknown answer that only asks to come back later (408, 425, 429).
	// It leaves nothing unsettled for a write that is safe to repeat.
	Deferred bool
	// Final marks a Refused answer that is how the work itself ended, whichever attempt began it.
	// It leaves nothing unsettled.
	Final bool
	// Pending marks an Unknown result whose answer will be delivered later. The attempt stays in
	// flight, through restarts too, and holds no slot.
	Pending bool
	// Accepted is set on an Unknown result if the provider has taken the work and will finish it
	// later. Each further attempt is a poll: it has Call.Handle, and sends nothing again. A poll is
	// Done or Refused only if the work has ended so, and Forgotten if the provider no longer knows it.
	Accepted  *Accepted
	Forgotten bool
	// RetryAfter is the least wait that the provider asked for.
	RetryAfter time.Duration
	// Rejected is the Stamp of the credential that the provider turned down. With it, a Refused
	// attempt blocks under Code until the stamp changes.
	Rejected string
	// Class is that of any classified value that the result may hold.
	Class classify.Class
}
