package effect

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/tarski/tarski/internal/value"
)

// QueuePolicy says when an admitted effect may start. It is frozen at admission and stored, so
// its field numbers never change.
type QueuePolicy struct {
	Name        string `cbor:"1,keyasint,omitempty"`
	Concurrency int    `cbor:"2,keyasint,omitempty"`
	// PartitionBy names intent columns. With none, each tenant is one partition.
	PartitionBy []string `cbor:"3,keyasint,omitempty"`
	// PartitionConcurrency is 0 for no limit. FIFO implies 1.
	PartitionConcurrency int  `cbor:"4,keyasint,omitempty"`
	FIFO                 bool `cbor:"5,keyasint,omitempty"`
	// PriorityBy names an int column; the highest value starts first.
	PriorityBy string        `cbor:"6,keyasint,omitempty"`
	Lease      time.Duration `cbor:"7,keyasint,omitempty"`
	Rate       Rate          `cbor:"8,keyasint,omitzero"`
	Burst      int           `cbor:"9,keyasint,omitempty"`
	MaxQueued  int           `cbor:"10,keyasint,omitempty"`
	// Backpressure refuses outside appends while the queue is full, instead of blocking new items.
	Backpressure bool `cbor:"11,keyasint,omitempty"`
}

// DefaultQueue returns the policy of a queue that sets nothing.
func DefaultQueue(name string) QueuePolicy {
	return QueuePolicy{Name: name, Concurrency: 64, Lease: time.Minute, Burst: 1, MaxQueued: 1_000_000}
}

// Digest names the policy's meaning, however the manifest spelt it.
func (p QueuePolicy) Digest() string {
	if len(p.PartitionBy) == 0 {
		p.PartitionBy = nil
	}
	return digest("queue", p.Name, p.Concurrency, p.PartitionBy, p.PartitionConcurrency, p.FIFO, p.PriorityBy,
		int64(p.Lease), int64(p.Rate.Interval()), p.Burst, p.MaxQueued, p.Backpressure)
}

// Quota bounds one tenant's HTTP requests across all queues.
type Quota struct {
	Rate  Rate
	Burst int
	// Deny fails a request over the quota, instead of making it wait.
	Deny bool
}

// Rate is a number of starts in a period. The zero value is no limit.
type Rate struct {
	Count int           `cbor:"1,keyasint"`
	Per   time.Duration `cbor:"2,keyasint"`
}

// ParseRate reads a rate such as 100/s, 1000/m or 5/10s.
func ParseRate(s string) (Rate, error) {
	count, period, _ := strings.Cut(strings.ReplaceAll(s, " ", ""), "/")
	if period != "" && (period[0] < '0' || period[0] > '9') {
		period = "1" + period
	}
	n, countErr := strconv.Atoi(count)
	per, periodErr := value.ParseDuration(period)
	switch {
	case countErr != nil || periodErr != nil:
		return Rate{}, fmt.Errorf("%q is not a rate such as 100/s, 1000/m or 5/10s", s)
	case n <= 0 || per <= 0:
		return Rate{}, fmt.Errorf("the rate %q would start nothing", s)
	}
	return Rate{Count: n, Per: per}, nil
}

// Interval is the time between starts, rounded up so that the rate is never passed; 0 for no limit.
func (r Rate) Interval() time.Duration {
	if r.Count == 0 {
		return 0
	}
	return (r.Per-1)/time.Duration(r.Count) + 1
}

func (r Rate) String() string {
	if r.Count == 0 {
		return ""
	}
	period, whole := map[time.Duration]string{time.Second: "s", time.Minute: "m", time.Hour: "h", 24 * time.Hour: "d"}[r.Per]
	if !whole {
		period = r.Per.String()
	}
	return strconv.Itoa(r.Count) + "/" + period
}

// digest hashes a policy's fields. Operators compare digests across releases, so the form never changes.
func digest(fields ...any) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%#v", fields))
	return hex.EncodeToString(sum[:8])
}
