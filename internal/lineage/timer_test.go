package lineage_test

import (
	"testing"
	"time"

	"github.com/tarski/tarski/internal/lineage"
)

func TestTimersFireOnceWhateverTheClockDoes(t *testing.T) {
	const quarter = 90 * 24 * time.Hour
	r := newRig(t, source{tables: timerTable, rules: timerRules + `rule intent.remind(o, n) :- flag("remind", o, n).`})
	r.add(flag("remind", "a", quarter.Milliseconds()), flag("remind", "b", 1))
	r.ok(r.operate(lineage.Cancel, r.id(1)))
	r.same(r.Summary().Wake, epoch.Add(quarter).UnixMilli())
	r.Wake(epoch.Add(quarter - time.Millisecond))
	r.expect("a+7776000000 queued", "b+1 failed cancelled")
	for _, step := range []time.Duration{quarter, -quarter, 2 * quarter} {
		r.wait(step)
		r.restart()
		r.Wake(r.now)
	}
	r.same(r.kinds()[6:], "[timer.fired]")
	r.same(r.Summary().Wake, 0)
}

func TestADeadlinePassesByATickAndStaysPassed(t *testing.T) {
	r := newRig(t, source{pay: `rule intent.pay(o, 1) :- ask(o, t), passed(t).`})
	due := epoch.Add(time.Hour)
	r.add(ask("a", due.UnixMilli()))
	r.same(r.Summary().Wake, due.UnixMilli())
	r.Wake(due.Add(-time.Millisecond))
	r.Wake(due)
	r.add(ask("b", due.UnixMilli()))
	r.same(r.kinds(), "[runtime.activated ask runtime.tick effect.admitted ask effect.admitted]")
	r.replays()
}
