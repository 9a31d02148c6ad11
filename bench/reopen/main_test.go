package main

import (
	"testing"

	"github.com/tarski/tarski/bench/internal/suite/suitetest"
)

func TestTheFactsAreRightFromTheLogAndFromTheSnapshot(t *testing.T) {
	o := &options{Options: suitetest.Options("batches-effects"), observations: 20_000, scratch: t.TempDir()}
	suitetest.Run(t, o.run, "MiB in the snapshot", "batches-effects append from the snapshot")
}
