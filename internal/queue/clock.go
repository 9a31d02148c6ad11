package queue

import (
	"math"
	"time"
)

// instant is a time on the scheduler's own clock, in nanoseconds since its first call.
type instant = int64

const (
	never   instant = math.MaxInt64
	longAgo instant = math.MinInt64 / 2

	// longest bounds every span, so that sums of them cannot overflow.
	longest = 20 * 365 * 24 * time.Hour
	// wobble is the largest step back that is waited out. It comes from two readings passed out of
	// order, and counting the same time twice would let a rate be passed.
	wobble = 100 * time.Millisecond
)

// clock turns the caller's times into instants, which never go back. Rates and leases run on
// instants; only NotBefore follows the wall.
type clock struct {
	now     instant
	last    time.Time // the caller's time at now
	latest  time.Time // as last passed, even if before last
	set     bool
	crashed instant // when every bucket last counted as empty
}

func (c *clock) advance(now time.Time) {
	c.latest = now
	switch step := now.Sub(c.last); {
	case !c.set || step < -wobble:
		c.last, c.set = now, true
	case step > 0:
		c.now += span(step)
		c.last = now
	}
}

// wall returns the caller's time for an instant, if the caller's clock runs on evenly.
func (c *clock) wall(at instant) time.Time {
	if at == never {
		return time.Time{}
	}
	return c.last.Add(time.Duration(at - c.now))
}

func span(d time.Duration) int64 { return int64(min(d, longest)) }
