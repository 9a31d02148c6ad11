package main

import (
	"testing"

	"github.com/tarski/tarski/bench/internal/suite/suitetest"
)

func TestTheFactsAreRightFromTheLogAndFromTheSnapshot(t *testing.T) {
	o := &options{Options: suitetest.Options("batches"), observations: 20_000, scratch: t.TempDir()}
	suitetest.Run(t, o.run, "MiB in the snapshot", "batches append from the snapshot")
}
