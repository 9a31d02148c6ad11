// Package schedule owns calendars: when a [schedules] entry is due, and for which lineages.
// It reads no clock and appends nothing.
package schedule

import (
	"crypto/sha256"
	"encoding/binary"
	"regexp"
	"strings"
	"time"

	"github.com/tarski/tarski/internal/app/manifest"
	"github.com/tarski/tarski/internal/value"
)

// CatchUp says what becomes of the times that passed while nothing was running.
type CatchUp string

// The values of catch_up.
const (
	// Latest keeps the most recent missed time.
	Latest CatchUp = "latest"
	// All keeps the most recent MaxCatchUp missed times.
	All CatchUp = "all"
	// None keeps a time only if it is less than a minute late.
	None CatchUp = "none"
)

// MaxCatchUp bounds the observations that one lineage gets from one schedule after an outage.
const MaxCatchUp = 1000

// Schedule appends an observation of one kind at calendar times.
type Schedule struct {
	Name, Kind string
	// Lineage is a name, or a glob in which * stands for any text.
	Lineage string
	CatchUp CatchUp
	// Calendar is its cron expression and time zone.
	Calendar string
	// Spread is the span over which the lineages' offsets fall.
	Spread time.Duration

	calendar calendar
	glob     *regexp.Regexp
}

// Read reads one [schedules] entry. The result is usable only if the key has not failed.
func Read(entry *manifest.Key) *Schedule {
	s := &Schedule{
		Name:     entry.Name,
		Kind:     entry.Need("kind").Word(""),
		Lineage:  entry.Get("lineage").Word("main"),
		CatchUp:  CatchUp(entry.Get("catch_up").Choice(string(Latest), string(All), string(None))),
		Spread:   manifest.Parsed(entry.Get("spread"), 0, "10m", value.ParseDuration),
		calendar: manifest.Parsed(entry.Need("cron"), calendar{}, "0 9 * * MON-FRI", parseCalendar),
	}
	s.calendar.zone = manifest.Parsed(entry.Get("timezone"), time.UTC, "Europe/Paris", parseZone)
	s.Calendar = entry.Get("cron").Text() + " " + s.calendar.zone.String()
	var err error
	s.glob, err = manifest.Glob(s.Lineage)
	if err != nil || strings.ContainsAny(s.Lineage, "?[]{}") {
		entry.Get("lineage").Invalid("%q is not a lineage or a glob of them", s.Lineage).WithHint("the only wildcard is *")
	}
	return s
}

// IsGlob reports whether the schedule is for many lineages.
func (s *Schedule) IsGlob() bool { return strings.Contains(s.Lineage, "*") }

// Matches reports whether the schedule is for this lineage.
func (s *Schedule) Matches(lineage string) bool { return s.glob.MatchString(lineage) }

// Next returns the first calendar time after the given one, in UTC.
func (s *Schedule) Next(after time.Time) time.Time { return s.calendar.next(after).UTC() }

// Offset returns how long after each calendar time this lineage gets its observation.
func (s *Schedule) Offset(lineage string) time.Duration {
	slots := uint64(s.Spread.Milliseconds())
	if slots == 0 {
		return 0
	}
	sum := sha256.Sum256([]byte(s.Name + "\x00" + lineage))
	return time.Duration(binary.BigEndian.Uint64(sum[:])%slots) * time.Millisecond
}

// Due returns, oldest first, the calendar times in (last, now] that CatchUp keeps.
// For a lineage with an Offset, now is the clock less that offset.
func (s *Schedule) Due(last, now time.Time) []time.Time {
	keep, reach := 1, min(now.Sub(last), 100*365*24*time.Hour)
	switch s.CatchUp {
	case All:
		keep = MaxCatchUp
	case None:
		reach = min(reach, time.Minute)
	}
	// Looking back over a doubling window makes the cost follow what is kept, not the outage.
	for window := time.Minute; ; window *= 2 {
		var due []time.Time
		for t := s.Next(now.Add(-min(window, reach))); !t.IsZero() && !t.After(now); t = s.Next(t) {
			due = append(due, t)
		}
		if len(due) >= keep || window >= reach {
			return due[max(len(due)-keep, 0):]
		}
	}
}

// Payload returns the payload of the observation for one calendar time.
func (s *Schedule) Payload(at time.Time) []byte {
	local := at.In(s.calendar.zone)
	return value.AppendObject(nil, []string{"schedule", "at", "local", "date"}, value.Row{
		value.Text(s.Name), value.Int(at.UnixMilli()), value.Text(local.Format(time.RFC3339)), value.Text(local.Format(time.DateOnly)),
	})
}
