//go:build unix

package demo_test

import (
	"io"
	"os/exec"
	"testing"

	"github.com/tarski/tarski/internal/command/demo"
	"github.com/tarski/tarski/internal/diag"
)

func TestTheDemoFailsWithARuntimeThatDoesNotDoAsItSays(t *testing.T) {
	for _, name := range []string{"true", "false"} {
		impostor, err := exec.LookPath(name)
		if err != nil {
			t.Fatal(err)
		}
		if err := demo.Run(t.Context(), impostor, io.Discard); diag.Code(err) != "demo.failed" {
			t.Errorf("with %s as the runtime: got %v, want demo.failed", name, err)
		}
	}
}
