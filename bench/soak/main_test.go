package main

import (
	"os"
	"testing"
	"time"

	"github.com/tarski/tarski/bench/internal/suite/suitetest"
)

func TestMain(m *testing.M) {
	serveIfAsked()
	os.Exit(m.Run())
}

func TestEveryMessageOfAShortSoakArrivesOnce(t *testing.T) {
	o := &options{Options: suitetest.Options(""), callers: 8, length: 600 * time.Millisecond}
	suitetest.Run(t, o.run, "stretch 10 ÷ stretch 1", "resident MiB")
}
