// Package examples owns the example apps, which are also what "tarski init" starts from.
// It holds files and nothing of the runtime.
package examples

import (
	"embed"
	"io/fs"
	"slices"
	"strings"

	"github.com/tarski/tarski/internal/diag"
)

const (
	// Default is the example that "tarski init" and "tarski demo" use.
	Default = "refunds"
	// Sample is the file of observations that every example has.
	Sample = "sample.jsonl"
	// Issued is the relation in which every example keeps what its provider has paid.
	Issued = "refund_issued"
	// ProviderAddress is where every example looks for its payment provider.
	ProviderAddress = "127.0.0.1:8788"
	// Credential is the environment variable from which every example reads that provider's token.
	Credential = "PAYMENTS_TOKEN"
)

//go:embed refunds read-back
var apps embed.FS

// Names returns the examples' names, sorted.
func Names() []string {
	entries, _ := apps.ReadDir(".") // the root of an embedded tree always exists
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names
}

// App returns the folder of the named example.
func App(name string) (fs.FS, error) {
	if names := Names(); !slices.Contains(names, name) {
		return nil, diag.New("init.template.unknown", "there is no template %q", name).
			WithHint("the templates are: %s", strings.Join(names, ", ")).Suggest(name, names)
	}
	return fs.Sub(apps, name)
}
