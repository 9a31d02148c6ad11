package main

import (
	"strings"
	"testing"
)

func TestABlobGoesInAndOut(t *testing.T) {
	var out strings.Builder
	if err := run(t.Context(), 12, t.TempDir(), &out); err != nil || strings.Count(out.String(), "peak RSS") != 5 {
		t.Fatalf("got %v after:\n%s", err, &out)
	}
}
