package effect

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"time"
)

// RetryPolicy says how long to wait between attempts and when to stop. It is frozen at admission
// and stored, so its field numbers never change.
type RetryPolicy struct {
	// Fixed waits InitialDelay every time, instead of doubling it.
	Fixed        bool          `cbor:"1,keyasint,omitempty"`
	InitialDelay time.Duration `cbor:"2,keyasint,omitempty"`
	MaxDelay     time.Duration `cbor:"3,keyasint,omitempty"`
	Jitter       bool          `cbor:"4,keyasint,omitempty"`
	// MaxAttempts and MaxElapsed are 0 for no bound. Elapsed time counts from the first attempt.
	MaxAttempts int           `cbor:"5,keyasint,omitempty"`
	MaxElapsed  time.Duration `cbor:"6,keyasint,omitempty"`
	// Reconcile parks an exhausted effect, instead of failing it.
	Reconcile bool `cbor:"7,keyasint,omitempty"`
}

// DefaultRetry returns the policy of a binding that sets nothing: about half a day in all.
func DefaultRetry() RetryPolicy {
	return RetryPolicy{InitialDelay: time.Second, MaxDelay: time.Hour, Jitter: true, MaxAttempts: 25}
}

// Digest names the policy's meaning, however the manifest spelt it.
func (p RetryPolicy) Digest() string {
	return digest("retry", p.Fixed, int64(p.InitialDelay), int64(p.MaxDelay), p.Jitter, p.MaxAttempts, int64(p.MaxElapsed), p.Reconcile)
}

// Delay is the wait after an effect's nth attempt. It is never less than the provider asked for.
// Jitter adds up to a quarter, and passes MaxDelay only on top of the provider's wait.
func (p RetryPolicy) Delay(effect string, attempt int, asked time.Duration) time.Duration {
	const forever = 100 * 365 * 24 * time.Hour // leaves room for jitter within an int64
	limit := min(p.MaxDelay, forever)
	delay := min(p.InitialDelay, limit)
	for n := 1; !p.Fixed && n < attempt && 0 < delay && delay < limit; n++ {
		delay = min(2*delay, limit)
	}
	asked = min(asked, forever)
	if p.Jitter {
		sum := sha256.Sum256(fmt.Appendf(nil, "%s %d", effect, attempt))
		share := time.Duration(binary.BigEndian.Uint16(sum[:]))
		delay, asked = min(delay+delay>>18*share, limit), asked+asked>>18*share
	}
	return max(delay, asked)
}
