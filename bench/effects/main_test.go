package main

import (
	"io"
	"os"
	"strings"
	"testing"

	"github.com/tarski/tarski/bench/internal/postgres"
)

// runSmall runs cases at a size that proves they work and verify, and requires each text in the report.
func runSmall(t *testing.T, only string, want ...string) {
	var out strings.Builder
	// Not t.TempDir: when root runs this, PostgreSQL's user must be able to reach the folder.
	o := options{only: only, folder: os.TempDir(), rounds: 1, callers: 8, operations: 200, sequential: 10}
	if err := run(t.Context(), o, &out, io.Discard); err != nil {
		t.Fatal(err)
	}
	for _, text := range want {
		if !strings.Contains(out.String(), text) {
			t.Errorf("no %q in:\n%s", text, &out)
		}
	}
}

func TestTarskiDeliversEveryOperationOnce(t *testing.T) {
	runSmall(t, "one,hundred,new,http,latency", "1 lineage", "a new lineage each", "over HTTP", "p99")
}

func TestRiverDeliversEveryOperationOnce(t *testing.T) {
	if _, err := postgres.Find(); err != nil && os.Getenv("CI") != "true" {
		t.Skip(err)
	}
	runSmall(t, "river,river-latency", "synchronous_commit=on", "Effects a second", "p99")
}
