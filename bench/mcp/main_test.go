package main

import (
	"strings"
	"testing"

	"github.com/tarski/tarski/bench/internal/suite"
)

func TestEveryWayAnswersEveryCall(t *testing.T) {
	var out strings.Builder
	o := options{Options: suite.Options{Folder: t.TempDir(), Rounds: 1}, callers: 8, operations: 100}
	if err := o.run(t.Context(), &out); err != nil {
		t.Fatal(err)
	}
	if got := strings.Count(out.String(), "÷ sdk"); got != 2 {
		t.Errorf("%d comparisons in:\n%s", got, &out)
	}
}
