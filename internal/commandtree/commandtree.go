// Package commandtree carries the commands and flags from package cli to the generator of the
// references, so that cli need not export them. It holds nothing of its own.
package commandtree

import "github.com/spf13/cobra"

// Root makes the tree. It is set in any program that imports cli.
var Root func() *cobra.Command
