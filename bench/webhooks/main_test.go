package main

import (
	"strings"
	"testing"
)

func TestEveryWayRecordsEveryEvent(t *testing.T) {
	var out strings.Builder
	if err := run(t.Context(), options{folder: t.TempDir(), rounds: 1, callers: 8, operations: 100, bytes: 200}, &out); err != nil {
		t.Fatal(err)
	}
	if got := strings.Count(out.String(), "× append"); got != 6 {
		t.Errorf("%d comparisons in:\n%s", got, &out)
	}
}
