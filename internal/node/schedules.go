package node

import (
	"context"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tarski/tarski/internal/app"
	"github.com/tarski/tarski/internal/cluster"
	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/queue"
)

// calendar is the progress of one schedule. An observation's id names its calendar time, so
// going over a time again after a crash appends nothing twice.
type calendar struct {
	*app.Schedule
	// tenure is that of the system lineage, whose owner turns every calendar.
	tenure *cluster.Tenure

	// Guarded by the dispatcher's lock.
	next, reached time.Time
	turning       bool

	// opened is the last calendar time that has been given its ticks, and through the last that
	// every lineage has had, which is stored. ticks is in order of due.
	opened, through time.Time
	ticks           []tick
}

// tick is one calendar time for one lineage.
type tick struct {
	lineage string
	at, due time.Time
}

func (c *calendar) waits() bool { return !c.turning && !c.tenure.Ended() }

func (c *calendar) key() string { return "schedule/" + c.Name }

// progress is stored under a calendar's key.
type progress struct {
	Calendar string    `json:"calendar"`
	Through  time.Time `json:"through"`
}

func (n *Node) advanceCalendar(ctx context.Context, c *calendar, through time.Time) error {
	c.through = through
	return n.put(c.tenure.Bind(ctx), c.key(), progress{Calendar: c.Calendar, Through: through})
}

// setBack is how far the clock must go back for a schedule to go back with it.
const setBack = time.Minute

// loadCalendars starts a schedule at the present, with nothing to catch up, if it is new or its times have changed.
func (n *Node) loadCalendars(ctx context.Context, tenure *cluster.Tenure) error {
	var calendars []*calendar
	for _, s := range n.program.Schedules {
		c := &calendar{Schedule: s, tenure: tenure}
		var stored progress
		if err := n.get(ctx, c.key(), &stored); err != nil {
			return err
		}
		if c.through = stored.Through; stored.Calendar != s.Calendar {
			if err := n.advanceCalendar(ctx, c, n.now().Round(0)); err != nil {
				return err
			}
		}
		c.opened, c.next, c.reached = c.through, s.Next(c.through), c.through
		calendars = append(calendars, c)
	}
	n.dispatcher.with(func(*queue.Scheduler) { n.calendars = calendars })
	return nil
}

func (n *Node) turnCalendars() {
	n.dispatcher.with(func(*queue.Scheduler) {
		for _, c := range n.calendars {
			now := n.now()
			due := !c.next.IsZero() && !c.next.After(now) || c.reached.Sub(now) > setBack
			if n.dispatcher.enabled && c.waits() && due {
				c.turning = true
				n.spawn(func() { n.turnCalendar(c) })
			}
		}
	})
}

func (n *Node) turnCalendar(c *calendar) {
	now := n.now().Round(0)
	err := n.openTicks(c, now)
	if err == nil {
		err = n.appendTicks(c, now)
	}
	next := c.Next(c.opened)
	if len(c.ticks) > 0 {
		next = earliest(next, c.ticks[0].due)
	}
	if err != nil {
		next = now.Add(heartbeat)
		if n.stopping.Err() == nil {
			n.log.Error("a schedule is behind, and will try again", "schedule", c.Name, "error", err)
		}
	}
	n.dispatcher.with(func(*queue.Scheduler) {
		c.next, c.reached, c.turning = next, c.opened, false
		n.dispatcher.needs(next, !next.IsZero())
	})
}

// openTicks gives each lineage a tick for each calendar time that has come.
func (n *Node) openTicks(c *calendar, now time.Time) error {
	if c.opened.Sub(now) > setBack {
		c.opened, c.ticks = now, nil
		return n.advanceCalendar(n.stopping, c, now)
	}
	if next := c.Next(c.opened); next.IsZero() || next.After(now) {
		return nil
	}
	names, err := n.scheduled(c.Schedule)
	if err != nil {
		return err
	}
	for _, name := range names {
		// A lineage's own clock runs behind by its offset: catch_up is for times that it has
		// missed, and later ones are still to come for it.
		offset := c.Offset(name)
		own := now.Add(-offset)
		times := c.Due(c.opened, own)
		for at := c.Next(latest(c.opened, own)); !at.IsZero() && !at.After(now); at = c.Next(at) {
			times = append(times, at)
		}
		for _, at := range times {
			c.ticks = append(c.ticks, tick{lineage: name, at: at, due: at.Add(offset)})
		}
	}
	slices.SortStableFunc(c.ticks, func(a, b tick) int { return a.due.Compare(b.due) })
	c.opened = now
	return nil
}

func latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

func (n *Node) scheduled(s *app.Schedule) ([]string, error) {
	if !s.IsGlob() {
		return []string{s.Lineage}, nil
	}
	var names []string
	prefix, _, _ := strings.Cut(s.Lineage, "*")
	for summary, err := range n.lineagesAnywhere(journal.Query{Prefix: prefix}) {
		if err != nil {
			return nil, err
		}
		if s.Matches(summary.Name) && !summary.Status.Detached {
			names = append(names, summary.Name)
		}
	}
	return names, nil
}

func (n *Node) appendTicks(c *calendar, now time.Time) error {
	due := 0
	byLineage := map[string][]lineage.Observation{}
	for ; due < len(c.ticks) && !c.ticks[due].due.After(now); due++ {
		t := c.ticks[due]
		byLineage[t.lineage] = append(byLineage[t.lineage], lineage.Tick(c.Schedule, t.at))
	}
	var group errgroup.Group
	group.SetLimit(128)
	for name, observations := range byLineage {
		group.Go(func() error {
			if err := n.stopping.Err(); err != nil {
				return err
			}
			err := n.insist(func() error { return n.tick(c, name, observations) })
			if err != nil && (passing(err) || n.stopping.Err() != nil) {
				return err
			}
			return nil // a lineage that cannot be loaded has been logged, and must not hold up the rest
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	c.ticks = c.ticks[due:]
	through := c.opened
	if len(c.ticks) > 0 {
		// No tick is later than its calendar time by more than the spread.
		through = earliest(through, c.ticks[0].due.Add(-c.Spread-time.Millisecond))
	}
	if c.Next(c.through).After(through) {
		return nil // no further calendar time is complete
	}
	return n.advanceCalendar(n.stopping, c, through)
}

type ticksRequest struct {
	Lineage string
	Ticks   []lineage.Observation
}

func (ticksRequest) kind() kind { return kind{"ticks", true} }

func (r ticksRequest) run(ctx context.Context, n *Node) (struct{}, error) {
	return struct{}{}, n.writeFor(ctx, r.Lineage, func(t *turn) error {
		t.state.Witness(r.Ticks, lineage.Scheduler, n.now())
		return nil
	})
}
