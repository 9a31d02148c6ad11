package app

import (
	"maps"

	"github.com/tarski/tarski/internal/app/manifest"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/schema"
)

// readSchema returns the schema that a key names, or nil. A plugin's may refer only to its own files.
func (l *loader) readSchema(key *manifest.Key) *schema.Schema {
	name := key.Path()
	if name == "" {
		return nil
	}
	files := maps.Clone(l.Files)
	if plugin := l.pluginOf(name); plugin != "" {
		maps.DeleteFunc(files, func(other string, _ []byte) bool { return l.pluginOf(other) != plugin })
	}
	compiled, err := schema.Compile(name, files)
	if err != nil {
		key.Report(diag.From(err))
	}
	return compiled
}
