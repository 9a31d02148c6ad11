package node_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/tarski/tarski/internal/history"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/node"
)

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
