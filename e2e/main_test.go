//go:build unix

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	_ "github.com/tarski/tarski/cli" // so that a change to the binary ends a cached pass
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
	if output, err := exec.Command("go", "build", "-buildvcs=false", "-o", binary, "../cmd/tarski").CombinedOutput(); err != nil {
		return fmt.Errorf("building tarski: %w\n%s", err, output)
	}
	m.Run()
	return nil
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
