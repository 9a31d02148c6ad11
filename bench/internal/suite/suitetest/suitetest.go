// Package suitetest runs a benchmark command at a size that only proves that it works and verifies.
package suitetest

import (
	"context"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/tarski/tarski/bench/internal/suite"
)

// Options choose one round of these cases.
func Options(only string) suite.Options {
	// Not t.TempDir: when root runs the tests, PostgreSQL's user must be able to reach the folder.
	return suite.Options{Only: only, Folder: os.TempDir(), Rounds: 1}
}

// Run requires that run succeeds, and prints each text.
func Run(t *testing.T, run func(context.Context, io.Writer) error, want ...string) {
	t.Helper()
	var out strings.Builder
	if err := run(t.Context(), &out); err != nil {
		t.Fatal(err)
	}
	for _, text := range want {
		if !strings.Contains(out.String(), text) {
			t.Errorf("no %q in:\n%s", text, &out)
		}
	}
}

// Need skips the test if a peer was not found, or fails it under CI=true.
func Need(t *testing.T, notFound error) {
	t.Helper()
	if notFound != nil && os.Getenv("CI") == "true" {
		t.Fatal(notFound)
	} else if notFound != nil {
		t.Skip(notFound)
	}
}
