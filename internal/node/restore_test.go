package node_test

import (
	"os"
	"testing"
	"time"

	"github.com/tarski/tarski/internal/history"
	"github.com/tarski/tarski/internal/journal/sqlite"
	"github.com/tarski/tarski/internal/lineage"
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
