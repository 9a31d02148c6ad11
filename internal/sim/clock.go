package sim

import "time"

// clock is the wall clock that nodes read. It jumps; the bubble's own, by which they sleep, does not.
type clock struct {
	began, jumped time.Time
	// ahead and back add up the jumps each way, and frozen the time for which nodes have stood still.
	ahead, back, frozen time.Duration
	// lately is the part of back that may be newer than a record that is only now landing.
	lately time.Duration
}

func (c *clock) elapsed() time.Duration { return time.Since(c.began) }

func (c *clock) wall() time.Time { return time.Now().Add(c.ahead - c.back) }

func (c *clock) goBack(length time.Duration) {
	c.back, c.lately, c.jumped = c.back+length, c.lately+length, time.Now()
	time.AfterFunc(underWay, func() { c.lately -= length })
}

// felt is the most time that a node can believe has passed.
func (c *clock) felt() time.Duration { return c.elapsed() + c.ahead }

// hidden is the time that may have passed unknown to a node, between a look at its clock and what it then does.
func (c *clock) hidden() time.Duration { return c.back + c.frozen }
