package schedule

import (
	"errors"
	"fmt"
	"strings"
	"time"
	_ "time/tzdata" // so that zones are known on a host that has no database

	cron "github.com/netresearch/go-cron"
)

// calendar is a cron expression in a time zone. The library only ever sees wall-clock readings
// dressed as UTC; what happens when the clocks change is decided here.
type calendar struct {
	wall *cron.SpecSchedule
	zone *time.Location
	// steady calendars follow elapsed time through a clock change. Others name times of day.
	steady bool
}

// A fifth Monday in February can be forty years from the last.
var parser = cron.MustNewParser(cron.SecondOptional | cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow |
	cron.Descriptor | cron.Extended | cron.DowOrDom).WithMaxSearchYears(41)

func parseCalendar(text string) (calendar, error) {
	text = strings.TrimSpace(text)
	if strings.Contains(text, "TZ=") {
		return calendar{}, errors.New("give the time zone in the timezone key")
	}
	if strings.HasPrefix(text, "@") {
		text = strings.ToLower(text)
	}
	parsed, err := parser.Parse(text)
	if err != nil {
		return calendar{}, fmt.Errorf("%q is not a cron expression: %w", text, err)
	}
	wall, ok := parsed.(*cron.SpecSchedule)
	if !ok {
		return calendar{}, fmt.Errorf(`%q names no calendar times: write them out, as in "*/5 * * * *"`, text)
	}
	wall.Location = time.UTC
	if wall.Next(time.Unix(0, 0)).IsZero() {
		return calendar{}, fmt.Errorf("%q names a date that never comes", text)
	}
	const everyHour = 1<<24 - 1
	fields := strings.Fields(text)
	anyMinute := len(fields) >= 5 && strings.HasPrefix(fields[len(fields)-5], "*")
	return calendar{wall: wall, steady: anyMinute || wall.Hour&everyHour == everyHour}, nil
}

func parseZone(name string) (*time.Location, error) {
	zone, err := time.LoadLocation(name)
	if err != nil || name == "" || zone == time.Local {
		return nil, fmt.Errorf("%q is not an IANA time zone such as Europe/Paris or UTC", name)
	}
	return zone, nil
}

// next walks the zone's periods of constant offset until one holds a match.
func (c calendar) next(after time.Time) time.Time {
	for within := after; ; {
		start, end := within.In(c.zone).ZoneBounds()
		if !end.IsZero() && !end.After(within) {
			end = within.Add(time.Hour) // ZoneBounds ends a leap year a day early
		}
		offset := c.offset(within)
		wall := c.wall.Next(after.Add(offset).UTC())
		if wall.IsZero() {
			return wall
		}
		t := wall.Add(-offset)
		if end.IsZero() || t.Before(end) {
			repeated := c.offset(start.Add(-time.Second)) - offset
			if c.steady || t.Sub(start) >= repeated {
				return t
			}
			after = t // this time of day already came, before the clocks went back
			continue
		}
		if skipped := c.offset(end) - offset; !c.steady && t.Sub(end) < skipped {
			return end // the clocks jump over this time of day
		}
		after, within = end.Add(-time.Nanosecond), end
	}
}

func (c calendar) offset(t time.Time) time.Duration {
	_, seconds := t.In(c.zone).Zone()
	return time.Duration(seconds) * time.Second
}
