package main

import (
	"testing"

	"github.com/tarski/tarski/bench/internal/suite/suitetest"
)

// The case timers is left out: it builds the tarski command.
func TestEveryEffectAndTimerIsAccountedFor(t *testing.T) {
	o := &options{Options: suitetest.Options("limits,depth,due"), callers: 8, operations: 100, lineages: 5, queued: 1000, partitions: 100, due: 50}
	suitetest.Run(t, o.run, "quota ÷ no limits", "1000 queued ÷ 100 queued", "the last is on disk")
}
