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
	// Guide says how to connect an example that works with real services. The others have none,
	// and pay through the stand-in provider.
	Guide = "README.md"
	// Issued is the relation in which those keep what it has paid.
	Issued = "refund_issued"
	// ProviderAddress is where they look for it.
	ProviderAddress = "127.0.0.1:8788"
	// Credential is the environment variable from which they read its token.
	Credential = "PAYMENTS_TOKEN"
)

//go:embed refunds read-back refund-agent feed-sync incident-responder mcp-gateway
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

// HasGuide reports whether the named example has a Guide.
func HasGuide(name string) bool {
	_, err := fs.Stat(apps, name+"/"+Guide)
	return err == nil
}
