package queue

import (
	"math"
	"time"
)

// grain is the finest pacing that timers and batched commits can deliver. A bucket always holds at
// least this much time's worth of tokens, or a caller that wakes every millisecond could start only
// 1,000 a second under any rate. So in every window, starts are at most
//
//	max(burst, rate×grain) + rate×window
//
// and for rates up to 200/s the burst is exactly as declared.
const grain = 5 * time.Millisecond

// pace is a rate and a burst, as nanoseconds. The zero value is no limit.
type pace struct {
	interval int64 // to earn one token
	depth    int64 // to fill an empty bucket
}

func newPace(interval time.Duration, burst int) pace {
	if interval <= 0 {
		return pace{}
	}
	each := span(interval)
	tokens := min(int64(max(burst, 1)), int64(longest)/each)
	return pace{interval: each, depth: max(tokens*each, int64(grain))}
}

// bucket is a token bucket, kept as the instant at which it will be full.
type bucket struct {
	pace
	full instant
}

// readyAt is when the bucket has a token.
func (b *bucket) readyAt(c *clock) instant {
	if b.interval == 0 {
		return longAgo
	}
	return b.fullAt(c) - b.depth + b.interval
}

func (b *bucket) fullAt(c *clock) instant { return max(b.full, c.crashed+b.depth) }

// spend takes a token, or what there is of one.
func (b *bucket) spend(c *clock) {
	b.full = max(b.full, min(max(b.fullAt(c), c.now)+b.interval, c.now+b.depth))
}

// reserve takes the next token, and returns when that comes.
func (b *bucket) reserve(c *clock) instant {
	at := b.readyAt(c)
	b.full = max(b.fullAt(c), c.now) + b.interval
	return at
}

// inherit makes b lack at least as many tokens as from does, so that a new rate is not a new burst.
func (b *bucket) inherit(from bucket, now instant) {
	owed := from.full - now
	if owed <= 0 || from.interval <= 0 {
		return
	}
	var promised int64
	if from.depth > 0 {
		promised = max(owed-from.depth, 0)
	}
	if from.interval != b.interval {
		owed = int64(min(math.Ceil(float64(owed)/float64(from.interval)*float64(b.interval)), float64(longest)))
	}
	// What Depart has promised beyond an empty bucket is time already taken, at any rate.
	b.full = max(b.full, now+min(owed, b.depth)+promised)
}
