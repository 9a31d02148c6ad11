package sim

import (
	"fmt"
	"slices"
	"time"

	"github.com/tarski/tarski/internal/record"
)

// patience is how long the work may take once the faults have stopped.
const patience = 5 * time.Minute

// checkLiveness holds that once the faults stop, every client is answered and all the work gets done,
// with no restart and with an operator for only what is parked or blocked.
func checkLiveness(w *world) {
	w.on.calmed.add(func(struct{}) {
		for end := time.Now().Add(patience); w.unfinished() != ""; time.Sleep(time.Second) {
			if time.Now().After(end) {
				w.violate(live, "%s after the faults stopped, %s", patience, w.unfinished())
				return
			}
		}
	})
}

// unfinished describes some work that is left, or is empty.
func (w *world) unfinished() string {
	for _, e := range w.disk.all {
		if !e.State.Terminal() {
			return fmt.Sprintf("%s in %s is %s %s", e.id, e.log.name, e.State, e.Code)
		}
	}
	for name, l := range w.disk.logs {
		if l.run != "" && l.run != record.KindRunFinished {
			return fmt.Sprintf("the run %s is at %s", name, l.run)
		}
	}
	for _, j := range w.jobs {
		if l := w.disk.log(j.lineage); !l.deleted && !admitted(l, j) && (j.work != paying || l.committed(j.customer)+j.cents <= capCents) {
			return fmt.Sprintf("the job %s in %s has no effect", j.name, j.lineage)
		}
	}
	if !w.deployed() {
		return "a machine does not serve the deployed version"
	}
	if w.clients > 0 {
		return "a client has no answer"
	}
	return ""
}

func admitted(l *log, j job) bool {
	return slices.ContainsFunc(l.effects, func(e *entry) bool { return e.subject == j.name })
}
