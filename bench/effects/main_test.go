package main

import (
	"testing"

	"github.com/tarski/tarski/bench/internal/postgres"
	"github.com/tarski/tarski/bench/internal/suite/suitetest"
)

func small(only string) *options {
	return &options{Options: suitetest.Options(only), callers: 8, operations: 200, sequential: 10}
}

func TestTarskiDeliversEveryOperationOnce(t *testing.T) {
	suitetest.Run(t, small("one,hundred,new,http,latency").run, "1 lineage", "a new lineage each", "over HTTP", "p99")
}

func TestRiverDeliversEveryOperationOnce(t *testing.T) {
	_, err := postgres.Find()
	suitetest.Need(t, err)
	suitetest.Run(t, small("river,river-latency").run, "synchronous_commit=on", "Effects a second", "p99")
}
