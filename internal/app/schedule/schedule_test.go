package schedule_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/tarski/tarski/internal/app/manifest"
	"github.com/tarski/tarski/internal/app/schedule"
	"github.com/tarski/tarski/internal/diag"
	_ "github.com/tarski/tarski/internal/seededtest"
)

func read(t rapid.TB, cron, zone, more string) *schedule.Schedule {
	t.Helper()
	file, err := manifest.Parse(diag.Source{Text: fmt.Sprintf("[s]\nkind = 'k'\ncron = %q\ntimezone = %q\n%s", cron, zone, more)})
	if err != nil {
		t.Fatal(err)
	}
	s := schedule.Read(file.Root.Get("s"))
	if err := file.Problems().Err(); err != nil {
		t.Fatal(err)
	}
	return s
}

const layout = "2006-01-02T15:04"

func utc(s string) time.Time {
	t, err := time.Parse(layout, s)
	if err != nil {
		panic(err)
	}
	return t
}

func TestNext(t *testing.T) {
	for _, c := range []struct{ name, cron, zone, times string }{
		{"02:30 when the clocks skip it", "30 2 * * *", "America/New_York", "2027-03-13T07:30 2027-03-14T07:00 2027-03-15T06:30"},
		{"01:30 when it comes twice", "30 1 * * *", "America/New_York", "2027-11-06T05:30 2027-11-07T05:30 2027-11-08T06:30"},
		{"from within the repeated hour", "30 1 * * *", "America/New_York", "2027-11-07T06:10 2027-11-08T06:30"},
		{"hourly in spring", "30 * * * *", "America/New_York", "2027-03-14T05:30 2027-03-14T06:30 2027-03-14T07:30"},
		{"hourly in autumn", "@hourly", "America/New_York", "2027-11-07T04:00 2027-11-07T05:00 2027-11-07T06:00 2027-11-07T07:00"},
		{"half-hourly within the repeated hour", "*/30 1 * * *", "America/New_York", "2027-11-07T05:00 2027-11-07T05:30 2027-11-07T06:00 2027-11-07T06:30 2027-11-08T06:00"},
		{"a half-hour change", "15 2 * * *", "Australia/Lord_Howe", "2027-10-01T15:45 2027-10-02T15:30 2027-10-03T15:15"},
		{"the end of a leap year", "0 12 * * *", "Europe/Paris", "2040-12-30T11:00 2040-12-31T11:00 2041-01-01T11:00"},
		{"day of month or of week", "0 0 13 * fri", "UTC", "2027-01-08T00:00 2027-01-13T00:00 2027-01-15T00:00"},
		{"leap days", "0 0 29 2 *", "UTC", "2096-02-29T00:00 2104-02-29T00:00"},
		{"the last of the month", "0 0 L * *", "UTC", "2027-01-31T00:00 2027-02-28T00:00"},
	} {
		s, times := read(t, c.cron, c.zone, ""), strings.Fields(c.times)
		for i, want := range times[1:] {
			if got := s.Next(utc(times[i])); !got.Equal(utc(want)) {
				t.Errorf("%s: after %s got %s, want %s", c.name, times[i], got, want)
			}
		}
	}
}

func TestDailyTimeFiresOnceEveryLocalDay(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		name := rapid.SampledFrom([]string{"America/New_York", "Europe/Dublin", "America/Santiago", "Australia/Lord_Howe", "America/Havana", "Africa/Casablanca"}).Draw(t, "zone")
		hour := rapid.SampledFrom([]int{0, 1, 2, 3, 23}).Draw(t, "hour")
		s := read(t, fmt.Sprintf("%d %d * * *", rapid.IntRange(0, 59).Draw(t, "minute"), hour), name, "")
		at := s.Next(time.Date(rapid.IntRange(2025, 2060).Draw(t, "year"), 1, 10, 0, 0, 0, 0, time.UTC))
		for range 366 {
			next := s.Next(at)
			if gap := next.Sub(at); gap < 23*time.Hour || gap > 25*time.Hour {
				t.Fatalf("%s is followed by %s", at, next)
			}
			at = next
		}
	})
}

func TestCatchUp(t *testing.T) {
	now := utc("2027-06-15T09:00").Add(30 * time.Second)
	const day = 24 * time.Hour
	for _, c := range []struct {
		cron, catchUp string
		last          time.Time
		count         int
		newest        string
	}{
		{"0 9 * * *", "latest", now.Add(-14 * day), 1, "2027-06-15T09:00"},
		{"0 9 * * *", "all", now.Add(-14 * day), 14, "2027-06-15T09:00"},
		{"0 9 * * *", "none", now.Add(-14 * day), 1, "2027-06-15T09:00"},
		{"59 8 * * *", "none", now.Add(-14 * day), 0, ""},
		{"0 9 * * *", "all", utc("2027-06-15T09:00"), 0, ""},
		{"0 9 * * *", "all", now.Add(3 * day), 0, ""},
		{"* * * * *", "all", now.Add(-900 * day), schedule.MaxCatchUp, "2027-06-15T09:00"},
		{"@yearly", "latest", time.Time{}, 1, "2027-01-01T00:00"},
	} {
		due := read(t, c.cron, "UTC", "catch_up = '"+c.catchUp+"'").Due(c.last, now)
		if len(due) != c.count || c.count > 0 && !due[c.count-1].Equal(utc(c.newest)) {
			t.Errorf("%+v: got %d: %.3v", c, len(due), due)
		}
	}
}

func TestGlobAndSpread(t *testing.T) {
	s := read(t, "@daily", "Asia/Tokyo", "lineage = 'shop.eu:*'\nspread = '10m'")
	if !s.IsGlob() || !s.Matches("shop.eu:a/b:c") || s.Matches("shopxeu:1") || s.Matches("my-shop.eu:1") {
		t.Error("wrong matches")
	}
	minutes := map[time.Duration]bool{}
	for i := range 200 {
		minutes[s.Offset(fmt.Sprint("shop.eu:", i))/time.Minute] = true
	}
	if len(minutes) != 10 || !minutes[0] || !minutes[9] {
		t.Errorf("offsets fall in the minutes %v", minutes)
	}
	if plain := read(t, "@daily", "UTC", ""); plain.IsGlob() || !plain.Matches("main") || plain.Offset("main") != 0 {
		t.Error("wrong defaults")
	}
	want := `{"schedule":"s","at":1798815600000,"local":"2027-01-02T00:00:00+09:00","date":"2027-01-02"}`
	if got := string(s.Payload(s.Next(utc("2027-01-01T00:00")))); got != want {
		t.Error(got)
	}
}
