package node_test

import (
	"context"
	"testing"
	"time"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/journal"
)

func TestAWaitForIdleEndsWhenTheStoreCanBeReadAndIsTooDamagedToWrite(t *testing.T) {
	t.Parallel()
	w := startWorld(t, reminders)
	w.observe("main", remind("a", "1h"))
	w.idle()
	w.store.failWith(func(int) (bool, error) { return false, journal.Corrupt("injected") })
	w.jump(2 * time.Hour)
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	if err := w.Idle(ctx, time.Minute); diag.Code(err) != "store.corrupt" {
		t.Errorf("got %v, want store.corrupt", err)
	}
	w.expectSent("")
}
