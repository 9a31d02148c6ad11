package main

import (
	"testing"

	"github.com/tarski/tarski/bench/internal/suite/suitetest"
	"github.com/tarski/tarski/internal/journal/postgres/pgtest"
)

func small(only string) *options {
	return &options{Options: suitetest.Options(only), callers: 4, runs: 20, long: 50, suspended: 150, calls: 100, sequential: 10}
}

func TestTarskiRunsEveryStepOnce(t *testing.T) {
	suitetest.Run(t, small("tarski,dbos-sqlite,latency,long,transient,suspended").run,
		"Tarski ÷ DBOS, SQLite", "ten-step", "50 steps ÷ 5 steps", "added by the seam", "150 suspended", oursAppend)
}

func TestDBOSAndTarskiOnPostgreSQLRunEveryStepOnce(t *testing.T) {
	t.Parallel()
	pgtest.Require(t)
	suitetest.Run(t, small("tarski-postgres,dbos-postgres").run, "synchronous_commit=on", oursPostgres+" ÷ "+dbosPostgres)
}

// A test downloads nothing, so this one skips in CI too.
func TestRestateRunsEveryStepOnce(t *testing.T) {
	t.Parallel()
	if _, _, err := findRestate(); err != nil {
		t.Skip(err)
	}
	suitetest.Run(t, small("restate").run, restatePeer)
}
