package main

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

func TestMain(m *testing.M) {
	if os.Getenv(childVariable) != "" {
		main()
		return
	}
	m.Run()
}

func TestTheEnginesAgreeOnEveryWorkload(t *testing.T) {
	if _, err := exec.LookPath("gringo"); err != nil && os.Getenv("CI") != "true" {
		t.Skip(err)
	}
	var out strings.Builder
	o := options{cases: "closure,join,points-to,same-generation,one-more", peers: "gringo,Mangle", rounds: 1, shrink: 20}
	if err := run(t.Context(), o, &out); err != nil {
		t.Fatal(err)
	}
	for _, text := range []string{"Closure", "Three-way", "Andersen", "Same generation", "× Tarski", "× gringo", "× 1000 facts"} {
		if !strings.Contains(out.String(), text) {
			t.Errorf("no %q in:\n%s", text, &out)
		}
	}
}
