package node_test

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/tarski/tarski/internal/lineage"
)

const day = 24 * time.Hour

// reminders sends a job when its timer fires, or its deadline passes.
var reminders = jobs{
	binding: post,
	tables: `
[[mappers]]
kind = "remind"
relation = "remind"
columns = { name = "name", after = "after" }
[[mappers]]
kind = "deadline"
relation = "deadline"
columns = { name = "name", at = "at" }
[[mappers]]
kind = "timer.fired"
intent = "intent.wait"
relation = "fired"
columns = { name = "identity.name", head = "$head" }
[capabilities.intents."intent.wait"]
capability = "timer.schedule"`,
	rules: `
relation remind(name: text, after: text)
relation deadline(name: text, at: int)
relation fired(name: text, head: int)
relation intent.wait(name: text, after: text)
rule intent.wait(name, after) :- remind(name, after).
rule intent.work(name, "", 0) :- fired(name, _).
rule intent.work(name, "", 0) :- deadline(name, at), passed(at).`,
}

func remind(name, after string) lineage.Observation {
	return lineage.Observation{Kind: "remind", Payload: fmt.Appendf(nil, `{"name":%q,"after":%q}`, name, after)}
}

func TestALongTimerFiresOnceThroughJumpsAndDowntime(t *testing.T) {
	t.Parallel()
	w := startWorld(t, reminders)
	w.observe("main", remind("a", "90d"))
	w.pass(89 * day)
	w.pass(-200 * day)
	w.restart()
	w.pass(200*day + day - time.Millisecond)
	w.expectSent("")
	w.close()
	w.jump(14 * day)
	w.restart()
	w.idle()
	w.pass(-30 * day)
	w.pass(60 * day)
	w.expectSent("a")
	if fired := w.rows("main", "fired"); len(fired) != 1 {
		t.Errorf("fired: %v", fired)
	}
}

func TestADeadlineWakesALineageThatIsNotLoaded(t *testing.T) {
	t.Parallel()
	w := newWorld(t, reminders)
	w.must(w.open())
	w.observe("x", lineage.Observation{Kind: "deadline", Payload: fmt.Appendf(nil, `{"name":"a","at":%d}`, epoch.Add(time.Hour).UnixMilli())})
	w.restart()
	w.pass(time.Hour - time.Millisecond)
	w.expectSent("")
	w.pass(time.Millisecond)
	w.expectSent("a")
}

func TestManyTimersDueTogetherAllFire(t *testing.T) {
	t.Parallel()
	const count = 1300 // more than ring at once
	w := startWorld(t, reminders)
	var group sync.WaitGroup
	for i := range count {
		group.Go(func() {
			if _, err := w.Append(t.Context(), fmt.Sprint("l", i), "test", []lineage.Observation{remind(fmt.Sprint(i), "1h")}); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	w.restart()
	w.pass(time.Hour)
	if got := len(w.requests()); got != count {
		t.Errorf("%d fired", got)
	}
}
