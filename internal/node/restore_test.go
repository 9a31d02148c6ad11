package node_test

import (
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/tarski/tarski/internal/history"
	"github.com/tarski/tarski/internal/journal/sqlite"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/node"
)

func TestEndingARestoreBlocksWhatTheCalendarHadMadeDue(t *testing.T) {
	t.Parallel()
	w := startWorld(t, jobs{binding: post, rules: `
relation rang(head: int)
rule intent.work("report", "", 0) :- rang(_).`, tables: `
[[mappers]]
kind = "hour"
relation = "rang"
columns = { head = "$head" }
[schedules.hourly]
cron = "30 * * * *"
kind = "hour"
lineage = "main"`})
	w.close()
	backup, err := os.ReadFile(w.path)
	w.must(err)
	w.restart()
	w.pass(time.Hour)
	w.close()
	w.must(os.WriteFile(w.path, backup, 0o600))
	store, err := sqlite.Open(t.Context(), w.path, sqlite.Options{})
	w.must(err)
	w.must(history.MarkRestored(t.Context(), store, epoch, epoch))
	w.must(store.Close())

	w.must(w.open())
	if left, err := w.EndRestore(t.Context(), lineage.Operator{Actor: "test"}); err != nil || left.Pending || left.Blocked != 1 {
		t.Fatalf("%+v, %v", left, err)
	}
	w.restart()
	w.idle()
	w.expectSent("report")
}

func TestALogThatEndedWithAnActivationReplaysAfterARestore(t *testing.T) {
	w := startWorld(t, jobs{binding: post})
	w.submit("a")
	w.idle()
	w.app.rules = fmt.Sprintf(`rule intent.work("late", "", 0) :- job(_, _, _), passed(%d).`, epoch.Add(time.Hour).UnixMilli())
	w.restart()
	w.idle()
	w.must(history.MarkRestored(t.Context(), w.store, epoch, epoch))
	w.close()
	w.jump(2 * time.Hour)
	w.restart()
	w.idle()
	if blocked := w.effects(node.Selection{Code: lineage.CodeRestored}); len(blocked) != 1 {
		t.Fatalf("the restore blocked %v, want the late job", blocked)
	}
	for r, err := range history.New(w.store, lineage.Prepare(w.App())).Replay(t.Context(), "main") {
		if err != nil || !r.OK {
			t.Fatal(r.Detail, err)
		}
	}
}
