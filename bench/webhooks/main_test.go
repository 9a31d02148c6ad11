package main

import (
	"testing"

	"github.com/tarski/tarski/bench/internal/suite/suitetest"
)

func TestEveryWayRecordsEveryEvent(t *testing.T) {
	o := &options{Options: suitetest.Options(""), callers: 8, operations: 100, bytes: 200}
	suitetest.Run(t, o.run, "standard ÷ append", "stripe ÷ append", "github ÷ append")
}
