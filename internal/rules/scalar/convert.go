package scalar

import (
	"errors"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/value"
)

func unreadable(a value.Value, want string) (value.Value, *diag.Error) {
	return value.Value{}, diag.New("rules.eval.conversion", "%.80q is not %s", a.String(), want)
}

func toText(a, _ value.Value) value.Value { return value.Text(a.String()) }

func floatToInt(a, _ value.Value) (value.Value, *diag.Error) {
	if f := a.Float(); f >= math.MinInt64 && f < -math.MinInt64 {
		return value.Int(int64(f)), nil
	}
	return outOfRange(a.Literal(), integer)
}

func textToInt(a, _ value.Value) (value.Value, *diag.Error) {
	n, err := strconv.ParseInt(strings.TrimSpace(a.String()), 10, 64)
	switch {
	case errors.Is(err, strconv.ErrRange):
		return unreadable(a, "an int of 64 bits")
	case err != nil:
		return unreadable(a, "an int")
	}
	return value.Int(n), nil
}

func textToFloat(a, _ value.Value) (value.Value, *diag.Error) {
	s := strings.TrimSpace(a.String())
	f, err := strconv.ParseFloat(s, 64)
	if err != nil || strings.Trim(s, "0123456789+-.eE") != "" {
		return unreadable(a, "a finite decimal number")
	}
	return value.Float(f), nil
}

// Layouts are matched against upper-case text in which T and commas have become spaces. There is
// none for 01/02/2027, which is two different days, nor for zone names such as CST, which is three zones.
var (
	dateLayouts  = []string{"2006-1-2", "2006/1/2", "20060102", "2 Jan 2006", "2 January 2006", "2-Jan-2006", "Jan 2 2006", "January 2 2006"}
	clockLayouts = []string{" 15:04:05", "", " 15:04", " 150405", " 3:04:05 PM", " 3:04 PM"}
	zoneLayouts  = []string{"Z07:00", "", "Z0700", "Z07", " Z07:00", " Z0700", " Z07", " UTC", " GMT", " -0700 UTC"}

	weekday   = regexp.MustCompile(`^(MON|TUE|WED|THU|FRI|SAT|SUN)[A-Z]*`)
	separator = regexp.MustCompile(`(\d)T(\d)`)
)

func textToTime(a, _ value.Value) (value.Value, *diag.Error) {
	const longest = 100
	t, err := time.Parse(time.RFC3339, a.String())
	ok := err == nil
	if !ok && len(a.String()) <= longest {
		t, ok = looseTime(a.String())
	}
	if !ok {
		return unreadable(a, `an unambiguous time such as "2027-01-31T09:30:00Z" or "2027-01-31"`)
	}
	return value.Int(t.UnixMilli()), nil
}

func looseTime(s string) (time.Time, bool) {
	s = weekday.ReplaceAllString(strings.ToUpper(strings.TrimSpace(s)), "")
	s = separator.ReplaceAllString(strings.ReplaceAll(s, ", ", " "), "$1 $2")
	s = strings.Join(strings.Fields(s), " ")
	for _, date := range dateLayouts {
		for _, clock := range clockLayouts {
			for _, zone := range zoneLayouts {
				if t, err := time.Parse(date+clock+zone, s); err == nil {
					return t, true
				}
			}
		}
	}
	return time.Time{}, false
}
