package cli

import (
	"io"

	"github.com/spf13/cobra"
)

// Command returns the tree of commands and flags, to generate documents from. To run one, use Run.
func Command() *cobra.Command {
	return newEnv(Process{Stdout: io.Discard, Stderr: io.Discard, Getenv: func(string) string { return "" }}).root()
}
