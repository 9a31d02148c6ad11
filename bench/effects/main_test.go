package main

import (
	"testing"

	"github.com/tarski/tarski/bench/internal/suite/suitetest"
	"github.com/tarski/tarski/internal/journal/postgres/pgtest"
)

func small(only string) *options {
	return &options{Options: suitetest.Options(only), callers: 8, operations: 200, sequential: 10}
}

func TestTarskiDeliversEveryOperationOnce(t *testing.T) {
	suitetest.Run(t, small("one,hundred,new,http,latency").run, "1 lineage", "a new lineage each", "over HTTP", "p99")
}

func TestRiverAndTarskiOnPostgreSQLDeliverEveryOperationOnce(t *testing.T) {
	pgtest.Require(t)
	suitetest.Run(t, small("river,river-latency,pg-one,pg-hundred,pg-new,pg-latency").run,
		"synchronous_commit=on", "Tarski on PostgreSQL, a new lineage each ÷ River", "p99")
}
