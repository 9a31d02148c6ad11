package main

import (
	"os"
	"os/exec"
	"testing"

	"github.com/tarski/tarski/bench/internal/suite/suitetest"
)

func TestMain(m *testing.M) {
	if os.Getenv(childVariable) != "" {
		main()
		return
	}
	m.Run()
}

// The case facts is left out: it builds the tarski command.
func TestTheEnginesAgreeOnEveryWorkload(t *testing.T) {
	_, err := exec.LookPath(gringo)
	suitetest.Need(t, err)
	o := &options{Options: suitetest.Options("closure,join,points-to,same-generation"), peers: "gringo,Mangle", shrink: 50}
	suitetest.Run(t, o.run, "Closure", "Three-way", "Andersen", "Same generation", "gringo ÷ Tarski", "Mangle ÷ Tarski")
}

func TestOneMoreOrderIsDerivedAtBothSizes(t *testing.T) {
	o := &options{Options: suitetest.Options("one-more,append"), shrink: 100}
	suitetest.Run(t, o.run, "the engine alone", "64 at a time", "10000 facts ÷ 1000 facts")
}
