//go:build unix

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	_ "github.com/tarski/tarski/cli" // so that a change to the binary ends a cached pass
	"github.com/tarski/tarski/internal/diag/diagtest"
	"github.com/tarski/tarski/internal/journal/postgres/pgtest"
)

// binary is the path of the tarski under test.
var binary string

func TestMain(m *testing.M) {
	if err := buildAndRun(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func buildAndRun(m *testing.M) error {
	dir, err := os.MkdirTemp("", "tarski-e2e-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	defer pgtest.Cleanup()
	binary = filepath.Join(dir, "tarski")
	if err := build(binary, "../cmd/tarski"); err != nil {
		return err
	}
	m.Run()
	return nil
}

// build leaves out debugging data, which takes much of the time to link.
func build(path, pkg string) error {
	if output, err := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", path, pkg).CombinedOutput(); err != nil {
		return fmt.Errorf("building %s: %w\n%s", pkg, err, output)
	}
	return nil
}

var must = diagtest.Must
