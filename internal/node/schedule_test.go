package node_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/tarski/tarski/internal/lineage"
)

func scheduled(keys string) jobs {
	return jobs{
		binding: post,
		tables: `
[[mappers]]
kind = "poll"
relation = "polled"
columns = { local = "local", time = "$time" }
[schedules.poll]
kind = "poll"
` + keys,
		rules: "relation polled(local: text, time: int)",
	}
}

func (w *world) polled(name string) (locals []string) {
	for _, row := range w.rows(name, "polled") {
		locals = append(locals, row[len(`("`):len(`("2031-03-01T12:00`)])
	}
	return locals
}

func TestSchedulesFireOnceOnDaysThatChangeTheClocks(t *testing.T) {
	t.Parallel()
	for cron, start := range map[string]time.Time{
		"30 2 * * *": time.Date(2031, 3, 8, 0, 0, 0, 0, time.UTC),  // 02:30 does not exist on the 9th
		"30 1 * * *": time.Date(2031, 11, 1, 0, 0, 0, 0, time.UTC), // 01:30 comes twice on the 2nd
	} {
		t.Run(cron, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, scheduled(fmt.Sprintf("cron = %q\ntimezone = \"America/New_York\"", cron)))
			w.now = start
			w.restart()
			for range 3 * 48 {
				w.pass(30 * time.Minute)
			}
			days := w.polled("main")
			if len(days) != 3 || len(slices.CompactFunc(days, func(a, b string) bool { return a[:10] == b[:10] })) != 3 {
				t.Errorf("it fired at %v", days)
			}
		})
	}
}

func TestCatchUpAfterTwoWeeksDown(t *testing.T) {
	t.Parallel()
	for catchUp, want := range map[string]int{"latest": 1, "all": 14, "none": 0} {
		t.Run(catchUp, func(t *testing.T) {
			t.Parallel()
			w := startWorld(t, scheduled(fmt.Sprintf("cron = \"0 9 * * *\"\ncatch_up = %q", catchUp)))
			w.close()
			w.jump(14 * day)
			w.restart()
			w.idle()
			w.pass(-5 * day) // going over the same days again adds nothing
			w.restart()
			w.pass(5 * day)
			if got := w.polled("main"); len(got) != want {
				t.Errorf("it fired at %v", got)
			}
		})
	}
}

func TestASpreadScheduleReachesEachMatchingLineageOnceAcrossACrash(t *testing.T) {
	t.Parallel()
	w := startWorld(t, scheduled("cron = \"0 * * * *\"\nlineage = \"feed:*\"\nspread = \"10m\""))
	names := []string{"other"}
	for i := range 20 {
		names = append(names, fmt.Sprint("feed:", i))
	}
	for _, name := range names {
		w.observe(name, lineage.Observation{Kind: "hello", Payload: []byte("{}")})
	}
	reached := func() (count int) {
		for _, name := range names {
			count += len(w.polled(name))
		}
		return count
	}
	w.pass(time.Hour + 5*time.Minute)
	if half := reached(); half == 0 || half == 20 {
		t.Errorf("halfway through the spread, %d were reached", half)
	}
	w.crash(func() {})
	w.restart()
	w.pass(5 * time.Minute)
	if all := reached(); all != 20 || len(w.polled("other")) != 0 {
		t.Errorf("%d were reached", all)
	}
}

func TestAScheduleGoesOnAfterTheClockJumpsAheadAndBack(t *testing.T) {
	t.Parallel()
	w := startWorld(t, scheduled(`cron = "0 9 * * *"`))
	w.pass(365 * day)
	w.pass(-365 * day)
	w.pass(day)
	w.restart()
	w.pass(day)
	if got := w.polled("main"); len(got) != 3 {
		t.Errorf("it fired at %v", got)
	}
}

func TestAnEditedScheduleHasNothingToCatchUp(t *testing.T) {
	t.Parallel()
	w := startWorld(t, scheduled("cron = \"0 0 1 6 *\"\ncatch_up = \"all\""))
	w.pass(10 * day)
	w.app = scheduled("cron = \"0 9 * * *\"\ncatch_up = \"all\"")
	w.restart()
	w.pass(day)
	if got := w.polled("main"); len(got) != 1 {
		t.Errorf("it fired at %v", got)
	}
}
