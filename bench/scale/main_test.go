package main

import (
	"testing"

	"github.com/tarski/tarski/bench/internal/suite/suitetest"
)

func TestEveryListAndPageAnswers(t *testing.T) {
	o := &options{Options: suitetest.Options("alone,pages"), lineages: 20}
	suitetest.Run(t, o.run, "effects list --state failed", "/metrics", "/queue?", "/proof?")
}
