// Package command writes apps, and builds and runs the tarski command on them.
package command

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
)

// Build compiles the command in Tarski's own module, with the dependencies that a release has.
func Build(ctx context.Context, binary string) error {
	root, err := exec.CommandContext(ctx, "go", "list", "-m", "-f", "{{.Dir}}", "github.com/tarski/tarski").Output()
	if err != nil {
		return fmt.Errorf("finding Tarski's source (run this in the bench folder): %w", err)
	}
	compile := exec.CommandContext(ctx, "go", "build", "-o", binary, "./cmd/tarski")
	compile.Dir, compile.Env = strings.TrimSpace(string(root)), append(os.Environ(), "CGO_ENABLED=0")
	if out, err := compile.CombinedOutput(); err != nil {
		return fmt.Errorf("building tarski: %w\n%s", err, out)
	}
	return nil
}
